#include "spec/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "spec/advice.hpp"
#include "spec/reasons.hpp"
#include "spec/site_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Cause = Diagnosis::Cause;

// The same question, put to a copy of the scheduler.
Question asked_of(const Rehearsal& rehearsal, Question question) {
  question.scheduler = &rehearsal.scheduler();
  question.now = rehearsal.now();
  return question;
}

Json plain_answer(const std::string& reason, Cause cause) {
  return {{"reason", reason},       {"cause", to_string(cause)}, {"refusal", nullptr},
          {"notes", Json::array()}, {"place", nullptr},          {"estimate", nullptr},
          {"advice", Json::array()}};
}

Json place_to_json(const Question& question, JobId id) {
  const State& state = question.scheduler->state();
  const QueueId queue = state.job(id).queue;
  const PlaceInLine place = place_in_line(*question.scheduler, id);
  const auto gpus = [](GpuUnits units) { return thousandths_to_json(in_thousandths(units).value); };
  return {{"queue", state.tree()[queue].name},
          {"position", place.position},
          {"waiting", place.waiting},
          {"first", place.first ? Json(question.label(*place.first)) : Json()},
          {"use", gpus(state.shares.present().use(queue).gpus())},
          {"quota", gpus(state.tree()[queue].quota.gpus())},
          {"share", gpus(state.shares.share(queue))}};
}

// What is in the job's way once all that is known to happen has happened.
std::string why_it_stalls(const Question& question, const Rehearsal& end, JobId id) {
  const Diagnosis last = diagnose(end.scheduler(), id);
  std::vector<JobId> endless = last.in_the_way;
  std::erase_if(endless, [&](JobId other) {
    return end.scheduler().state().job(other).time_limit.has_value();
  });
  if (endless.empty()) {
    const auto is_withdrawn = [](const Absence& absence) { return !absence.until; };
    const bool outage = last.refusal && (!last.refusal->out_of_service.empty() ||
                                         std::ranges::any_of(last.refusal->away, is_withdrawn));
    return outage ? "nobody knows when the hardware will be back"
                  : "after all that is known to happen it would still wait: " +
                        reason_for(asked_of(end, question), last, nullptr);
  }
  const State& now = question.scheduler->state();
  const bool all_run =
      std::ranges::all_of(endless, [&](JobId other) { return now.job(other).has_resources(); });
  return fmt::format("{}{} {} no time_limit", list_jobs(question, endless),
                     all_run ? "" : ", which would run before it,",
                     endless.size() == 1 ? "has" : "have");
}

Json estimate(const Question& question, Rehearsal rehearsal, JobId id) {
  const Rehearsal::End end = rehearsal.play();
  if (end == Rehearsal::End::starts) {
    return {{"at", question.clock_time(rehearsal.now())},
            {"in_seconds", thousandths_to_json((rehearsal.now() - question.now).value)},
            {"why_none", nullptr}};
  }
  std::string why = "too much happens before it to look that far ahead";
  if (end == Rehearsal::End::stalls) why = why_it_stalls(question, rehearsal, id);
  if (end == Rehearsal::End::gives_up)
    why = "its max_wait may pass first, at " + question.clock_time(rehearsal.now());
  return {{"at", nullptr}, {"in_seconds", nullptr}, {"why_none", why}};
}

// `ahead` is a copy of the scheduler that is asked.
Json answer_for(const Question& question, const Rehearsal& ahead, JobId id, const JobSpec& spec) {
  const Diagnosis diagnosis = diagnose(*question.scheduler, id);
  Json answer = plain_answer(reason_for(question, diagnosis, &spec), diagnosis.cause);
  if (diagnosis.refusal)
    answer["refusal"] = refusal_to_json(*diagnosis.refusal, question.scheduler->state().cluster());
  if (diagnosis.cause == Cause::never) return answer;
  answer["notes"] = notes_on(question, id, diagnosis);
  answer["place"] = place_to_json(question, id);
  answer["estimate"] = estimate(question, ahead, id);
  return answer;
}

// "it would evict a and b by the rule reclaim"
std::string describe_takings(const Question& question, const Rehearsal& trial) {
  std::map<std::pair<bool, Rule>, std::vector<JobId>> victims;
  for (const auto& [victim, rule] : trial.takings())
    victims[{trial.scheduler().state().job(victim).stage == Stage::resizing, rule}].push_back(
        victim);
  std::vector<std::string> parts;
  parts.reserve(victims.size());
  for (const auto& [how, jobs] : victims) {
    parts.push_back(fmt::format("{} {} by the rule {}", how.first ? "shrink" : "evict",
                                list_jobs(question, jobs), to_string(how.second)));
  }
  return "it would " + join(parts, ", and ");
}

Json with_outcome(const char* outcome, const Json& answer) {
  Json all{{"outcome", outcome}};
  all.update(answer);
  return all;
}

std::string ordinal(std::int64_t number) {
  const std::int64_t last = number % 100 / 10 == 1 ? 0 : number % 10;
  return fmt::format(
      "{}{}", number,
      last > 3 ? "th" : std::array{"th", "st", "nd", "rd"}.at(static_cast<std::size_t>(last)));
}

std::string place_line(const Json& place) {
  const std::string queue = place.at("queue");
  const Json& first = place.at("first");
  const std::string rank =
      place.at("waiting") == 1
          ? "alone in queue " + queue
          : fmt::format("{} of {} in queue {}{}", ordinal(place.at("position")),
                        place.at("waiting").dump(), queue,
                        first.is_null() ? "" : ", where " + first.get<std::string>() + " is first");
  return fmt::format("Place: {}. The queue uses {} GPU{}, with a quota of {} and a share of {}",
                     rank, place.at("use").dump(), place.at("use") == 1 ? "" : "s",
                     place.at("quota").dump(), place.at("share").dump());
}

std::string estimate_line(const Json& estimate) {
  if (estimate.at("at").is_null())
    return "No start estimate: " + estimate.at("why_none").get<std::string>();
  const auto seconds =
      static_cast<std::int64_t>(std::ceil(estimate.at("in_seconds").get<double>()));
  return fmt::format("Estimated start: by {} (in {}), if no other job arrives",
                     estimate.at("at").get<std::string>(), format_duration({seconds * 1000}));
}

}  // namespace

std::string wait_reason(const Question& question, JobId id, const JobSpec* spec) {
  return reason_for(question, diagnose(*question.scheduler, id), spec);
}

Json waiting_answer(const Question& question, JobId id, const JobSpec& spec) {
  Rehearsal ahead(*question.scheduler, id, question.now, question.ending);
  ahead.settle();
  Json answer = answer_for(question, ahead, id, spec);
  if (!ahead.started() && !ahead.claiming() && !ahead.gave_up())
    answer["advice"] = advise(question, ahead, id, spec);
  return answer;
}

Json dry_run_answer(const Question& question, JobId id, const JobSpec& spec) {
  const JobRequest request = question.compiler->request(id, spec, question.now);
  Rehearsal before(*question.scheduler, id, question.now, question.ending);
  before.settle();
  const Cluster& cluster = question.scheduler->state().cluster();
  if (const std::optional<Refusal> never = question.scheduler->never_runs(request)) {
    Json answer =
        plain_answer("it " + describe(*never, cluster, question.label, &spec, {}, question.phrases),
                     Cause::never);
    answer["refusal"] = refusal_to_json(*never, cluster);
    answer["advice"] = advise(question, before, id, spec);
    return with_outcome("rejected", answer);
  }
  Rehearsal trial = before;
  trial.propose(request);
  trial.settle();
  const State& state = trial.scheduler().state();
  if (trial.started()) {
    const std::string place = describe_place(state, state.ledger.placement(id));
    return with_outcome("starts", plain_answer("it would get " + place, Cause::none));
  }
  Json answer = answer_for(asked_of(trial, question), trial, id, spec);
  if (!trial.takings().empty()) {
    answer["reason"] = describe_takings(question, trial);
    return with_outcome("evicts", answer);
  }
  if (!trial.claiming()) answer["advice"] = advise(question, before, id, spec);
  if (!trial.gave_up()) return with_outcome("waits", answer);
  answer["reason"] = "its max_wait would pass at once: " + answer["reason"].get<std::string>();
  answer["place"] = answer["estimate"] = nullptr;
  return with_outcome("rejected", answer);
}

std::vector<std::string> answer_lines(const Json& answer) {
  std::vector<std::string> lines = answer.value("notes", std::vector<std::string>());
  if (const Json place = answer.value("place", Json()); !place.is_null())
    lines.push_back(place_line(place));
  if (const Json start = answer.value("estimate", Json()); !start.is_null())
    lines.push_back(estimate_line(start));
  for (const Json& advice : answer.value("advice", Json::array())) {
    lines.push_back(fmt::format("It would start {} {}",
                                advice.at("evicts") == true ? "after evictions" : "now",
                                advice.at("text").get<std::string>()));
  }
  return lines;
}

std::string eviction_sentence(const std::string& beneficiary, const std::string& rule) {
  static const std::map<std::string, const char*> meanings{
      {"reclaim", "its queue was borrowing quota that the other's wanted back"},
      {"fair-share", "its queue had more than its share"},
      {"priority", "that job has a higher priority in the same queue"},
      {"turn", "it has had its turn, and that job has not"},
      {"hold", "it was let onto what that job held"},
      {"reservation", "it was on GPUs that are reserved"},
      {"deadline", "that job needs its GPUs to finish in time"},
      {"spare", "it had more than it needs"}};
  if (rule == "hours" || rule == "withdraw") return leaving_sentence(beneficiary, rule);
  const auto meaning = meanings.find(rule);
  return fmt::format("it was evicted for {} by the rule {}{}{}", beneficiary, rule,
                     meaning == meanings.end() ? "" : ": ",
                     meaning == meanings.end() ? "" : meaning->second);
}

}  // namespace allot
