#include "host/host.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "host/admission.hpp"
#include "spec/instants.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr const char* recent_use_name = "recent_use";
// One change often takes a few decisions, and whoever made it should see all their results.
constexpr int decisions_per_commit = 8;

JobSpec read_one(const std::vector<Value>& jobs, std::size_t index, const Submitter& submitter,
                 const Site& site) {
  try {
    return read_submitted(jobs[index], submitter, site);
  } catch (const InputError& error) {
    throw JobError(error.what(), index, false);
  }
}

}  // namespace

Host::Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Settings settings)
    : site_(folder, std::move(inventory), std::move(settings)),
      jobs_(loop, site_),
      outages_(site_, jobs_),
      reservations_(site_) {
  restore_recent_use();
  jobs_.reconnect();
}

std::vector<JobId> Host::submit(const std::vector<Value>& jobs, const Submitter& submitter) {
  std::vector<JobSpec> specs;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    specs.push_back(read_one(jobs, index, submitter, site_));
    if (const auto refusal = refusal_for(specs.back(), site_))
      throw JobError(*refusal, index, true);
  }
  std::vector<JobId> ids;
  ids.reserve(specs.size());
  for (JobSpec& spec : specs) ids.push_back(jobs_.add(std::move(spec), submitter));
  return ids;
}

Json Host::dry_run(const std::vector<Value>& jobs, const Submitter& submitter) {
  Json answers = Json::array();
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const JobSpec spec = read_one(jobs, index, submitter, site_);
    Json answer{{"name", spec.name}, {"queue", spec.queue}, {"pretend", site_.inventory.pretend}};
    if (const std::optional<std::string> above = above_max(site_.settings.config, spec)) {
      answer.update({{"outcome", "rejected"},
                     {"reason", *above},
                     {"cause", "max"},
                     {"refusal", nullptr},
                     {"notes", Json::array()},
                     {"place", nullptr},
                     {"estimate", nullptr},
                     {"advice", Json::array()}});
    } else {
      answer.update(dry_run_answer(question(), jobs_.next_id(), spec));
    }
    answers.push_back(std::move(answer));
  }
  return answers;
}

bool Host::settle() {
  for (int decisions = 0; decisions < decisions_per_commit; ++decisions) {
    const Time now = site_.now();
    carry_out(site_.scheduler.decide(now));
    if (wake_at_ != now) break;
  }
  save_recent_use();
  const bool changed = site_.logbook.commit();
  // Acting on the plan has changed something again, as a start that fails does.
  if (site_.logbook.events_recorded() != events_at_last_save_) wake_at_ = site_.now();
  return changed;
}

std::optional<std::int64_t> Host::idle_ms() const {
  if (!wake_at_) return std::nullopt;
  return (*wake_at_ - site_.now()).value;
}

Question Host::question() {
  const auto label = [this](JobId id) {
    const auto found = jobs_.live().find(id);
    return found == jobs_.live().end() ? "this job" : found->second.label();
  };
  const auto clock_time = [this](Time time) {
    return format_local_time(site_.logbook.since_1970(time));
  };
  std::set<JobId> ending = site_.scheduler.state().departing;
  std::erase_if(ending, [this](JobId id) { return jobs_.live().at(id).interrupted(); });
  return {&site_.scheduler, &site_.compiler, label, clock_time, site_.now(), std::move(ending)};
}

std::string Host::why_it_waits(const JobRecord& job) {
  if (!job.start_error.empty())
    return "its last start failed, and will be tried again: " + job.start_error;
  return wait_reason(question(), job.id, &job.spec);
}

void Host::carry_out(const Plan& plan) {
  wake_at_ = plan.wake_at;
  for (const JobId id : plan.over_time) jobs_.stop_at_time_limit(id);
  for (const Plan::Start& start : plan.starts) jobs_.start(start.job, start.placement);
  for (const Plan::Resize& resize : plan.resizes) {
    std::optional<Eviction> cause;
    if (resize.cause) cause = eviction_for(*resize.cause, resize.placement.size());
    jobs_.resize(resize.job, resize.placement, std::move(cause));
  }
  for (const Plan::Eviction& eviction : plan.evictions)
    jobs_.evict(eviction.job, eviction_for(eviction.cause, std::nullopt));
  for (const JobId id : plan.rejections) {
    const JobRecord& job = jobs_.live().at(id);
    jobs_.reject(id, job.start_error.empty() ? why_it_waits(job) : job.start_error);
  }
}

Eviction Host::eviction_for(const Plan::Cause& cause, std::optional<std::size_t> shrinks_to) const {
  Eviction eviction{.rule = to_string(cause.rule), .at = site_.now()};
  std::string label = eviction.beneficiary = fmt::format("reservation {}", cause.beneficiary);
  if (cause.rule != Rule::reservation) {
    const JobRecord& job = jobs_.live().at(cause.beneficiary);
    eviction.beneficiary = job.spec.name;
    eviction.beneficiary_id = job.id;
    label = job.label();
  }
  eviction.message = shrinks_to
                         ? fmt::format("it was shrunk to {} for {} by the rule {}",
                                       count_of(static_cast<long long>(*shrinks_to), "replica"),
                                       label, eviction.rule)
                         : eviction_sentence(label, eviction.rule);
  return eviction;
}

// Use changes only with an event, so the next server can work out the rest from the last of these.
void Host::save_recent_use() {
  if (site_.logbook.events_recorded() == events_at_last_save_) return;
  events_at_last_save_ = site_.logbook.events_recorded();
  const Time now = site_.now();
  Json queues = Json::array();
  for (const QueueReport& queue : queue_reports(site_.scheduler.state(), now)) {
    if (queue.recent.any() || queue.use.any())
      queues.push_back({{"name", queue.name}, {"recent", queue.recent.value}});
  }
  site_.logbook.keep(recent_use_name, {{"at_ms", now.value}, {"queues", queues}});
}

void Host::restore_recent_use() {
  const Json kept = site_.logbook.kept(recent_use_name);
  if (kept.is_null()) return;
  std::set<std::string> known;
  for (const QueueReport& queue : queue_reports(site_.scheduler.state(), site_.now()))
    known.insert(queue.name);
  if (site_.settings.config.queues.empty()) known.insert(site_.user);
  const Time at = std::min(Time{kept.at("at_ms")}, site_.now());
  for (const Json& queue : kept.at("queues")) {
    if (known.contains(queue.at("name")))
      site_.scheduler.restore_recent_use(queue.at("name"), {queue.at("recent")}, at);
  }
}

}  // namespace allot
