#include "sim/inquiries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/answer.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/reasons.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::string ending_of(const std::string& event, const Json& fields, Time now) {
  const std::string at = format_duration(now);
  if (event == "finish") return "its work was done at " + at;
  const std::string reason = fields.at("reason");
  if (event == "reject") return fmt::format("it was rejected at {}: {}", at, reason);
  if (reason == "dependency") return "what it was to come after became impossible at " + at;
  return reason == "time_limit" ? "it reached its time_limit at " + at
                                : "it was cancelled at " + at;
}

std::string size_in(const Json& replicas) {
  if (replicas.size() > 1 || !replicas[0].contains("mig"))
    return count_of(std::ssize(replicas), "replica");
  return "a slice of " + replicas[0]["mig"]["profile"].get<std::string>();
}

std::string how_it_met_its_deadline(const JobSpec& spec, const Outcome& outcome) {
  if (!spec.deadline || outcome.state != Outcome::State::succeeded) return "";
  const Millis late = outcome.end.value_or(Time{}) - spec.deadline->at(spec.submit, {});
  return fmt::format(", {} its deadline{}", late.any() ? format_duration(late) + " after" : "by",
                     outcome.promised ? ", which was promised" : "");
}

}  // namespace

Inquiry read_inquiry(const Value& value, const Scenario& scenario) {
  const std::size_t mark = value.text.rfind('@');
  if (mark == std::string::npos || mark == 0) value.fail("is not JOB@TIME, such as train@1h30m");
  Value name = value;
  name.text.resize(mark);
  const auto job = std::ranges::find(scenario.jobs, name.text, &JobSpec::name);
  if (job == scenario.jobs.end()) fail_unknown_job(name, scenario);
  Value time = value;
  time.text.erase(0, mark + 1);
  const Time at = read_duration(time);
  if (scenario.until && at > *scenario.until)
    time.fail("is after the scenario's `until`, " + format_duration(*scenario.until));
  return {static_cast<std::size_t>(job - scenario.jobs.begin()), at};
}

Inquiries::Inquiries(const Scenario& scenario, const ReplayOptions& options)
    : scenario_(&scenario), options_(&options) {
  for (const auto& [job, at] : options.inquiries) {
    pending_.emplace(at, pending_.size());
    stories_[job] = {};
  }
}

void Inquiries::hear(std::size_t job, const std::string& event, const Json& fields, Time now) {
  Story& story = stories_.at(job);
  if (event == "finish" || event == "cancel" || event == "reject")
    story.ending = ending_of(event, fields, now);
  if (fields.contains("failed")) {
    const std::string target = fields.at("failed");
    story.last_eviction = {now, target, "fail", "it was stopped, because " + target + " failed"};
  }
  if (!fields.contains("rule")) return;
  Taking taking{now, fields.at("for"), fields.at("rule")};
  taking.message = event == "evict" ? eviction_sentence(taking.beneficiary, taking.rule)
                                    : fmt::format("it was shrunk to {} for {} by the rule {}",
                                                  size_in(fields.at("replicas")),
                                                  taking.beneficiary, taking.rule);
  story.last_eviction = std::move(taking);
}

bool Inquiries::any_before(Time time) const {
  return !pending_.empty() && pending_.begin()->first < time;
}

void Inquiries::answer_before(Time time, Question question, const std::vector<Outcome>& outcomes,
                              const Asking& asking, const Deferrals& deferrals) {
  for (; any_before(time); pending_.erase(pending_.begin())) {
    const std::size_t index = pending_.begin()->second;
    const auto [job, at] = options_->inquiries[index];
    question.now = at;
    const bool deferred = deferrals.hold(job);
    Json told = answer(question, job, deferred ? std::nullopt : asking(job), outcomes[job]);
    if (deferred) told["reason"] = deferrals.reason(job, at);
    options_->on_answer(index, std::move(told));
  }
}

Json Inquiries::answer(const Question& question, std::size_t job, std::optional<JobId> id,
                       const Outcome& outcome) const {
  const JobSpec& spec = scenario_->jobs[job];
  Json json{{"job", spec.name},
            {"t", thousandths_to_json(question.now.value)},
            {"state", to_string(outcome.state)}};
  if (outcome.state == Outcome::State::waiting && id) {
    json.update(waiting_answer(question, *id, spec));
  } else {
    json["reason"] = reason_of(question, job, outcome);
  }
  if (spec.deadline) json["deadline"] = id ? deadline_answer(question, *id) : Json();
  if (spec.is_service() && id && outcome.state != Outcome::State::waiting &&
      question.scheduler->state().jobs.contains(*id))
    json["notes"] = {"It asks for one more replica, but " + wait_reason(question, *id, &spec)};
  json["last_eviction"] = nullptr;
  if (const std::optional<Taking>& last = stories_.at(job).last_eviction) {
    json["last_eviction"] = {{"for", last->beneficiary},
                             {"rule", last->rule},
                             {"t", thousandths_to_json(last->at.value)},
                             {"message", last->message}};
  }
  return json;
}

std::string Inquiries::reason_of(const Question& question, std::size_t job,
                                 const Outcome& outcome) const {
  const JobSpec& spec = scenario_->jobs[job];
  const Story& story = stories_.at(job);
  if (outcome.state == Outcome::State::unsubmitted)
    return "it arrives at " + format_duration(spec.submit);
  if (outcome.end) return story.ending + how_it_met_its_deadline(spec, outcome);
  if (outcome.state == Outcome::State::waiting && !spec.is_service()) return "";  // it is deferred
  if (outcome.state == Outcome::State::stopping && story.last_eviction)
    return story.last_eviction->message;
  if (outcome.state == Outcome::State::asleep)
    return "it has no requests, and the next one wakes it";
  if (spec.is_service())
    return fmt::format("it has {} of its {}", outcome.replicas, count_of(spec.replicas, "replica"));
  const State& state = question.scheduler->state();
  std::string text =
      "it has " + describe_place(state, state.ledger.placement(static_cast<JobId>(job)));
  if (!spec.speeds.empty()) return text + ", at the size " + outcome.size + " of its speeds";
  if (spec.elastic())
    text += fmt::format(", for {} of its {} replicas", outcome.replicas, spec.replicas);
  return text;
}

}  // namespace allot
