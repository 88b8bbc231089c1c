#include "host/host.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "accounts/fits.hpp"
#include "core/inspection.hpp"
#include "core/rehearsal.hpp"
#include "host/admission.hpp"
#include "host/dependencies.hpp"
#include "host/ports.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/instants.hpp"
#include "spec/sources.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr const char* recent_use_name = "recent_use";
// One change often takes a few decisions, and whoever made it should see all their results.
constexpr int decisions_per_commit = 8;
constexpr Millis disk_poll{1000};

// Runs a step for one of several jobs, and says which was at fault.
template <class Step>
void for_job(std::size_t index, const Step& step) {
  try {
    step();
  } catch (const JobError&) {
    throw;
  } catch (const Forbidden& error) {
    throw JobError(error.what(), index, JobError::Fault::forbidden);
  } catch (const InputError& error) {
    throw JobError(error.what(), index, JobError::Fault::malformed);
  }
}

// The answer of a dry run that needs no trial.
Json plain_outcome(const char* outcome, const char* cause, const std::string& reason) {
  return {{"outcome", outcome},  {"reason", reason},       {"cause", cause},
          {"refusal", nullptr},  {"notes", Json::array()}, {"place", nullptr},
          {"estimate", nullptr}, {"advice", Json::array()}};
}

}  // namespace

Host::Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Settings settings,
           std::string write_failure)
    : loop_(&loop),
      site_(folder, std::move(inventory), std::move(settings), std::move(write_failure)),
      books_(loop, site_),
      equipment_(loop, site_),
      jobs_(loop, site_, equipment_),
      outages_(site_, jobs_),
      warden_(loop, site_, equipment_, jobs_, outages_),
      observer_(loop, site_, jobs_, outages_, warden_),
      reservations_(site_),
      tokens_(site_.logbook),
      rations_(jobs_),
      first_commit_at_(site_.now() +
                       (site_.logbook.headroom().exhausted() ? disk_poll : Millis{})) {
  if (is_backup(site_.provenance) && !tokens_.all().empty()) {
    fmt::print(stderr,
               "allot: the backup has {}, valid even if revoked since; see allot token list\n",
               count_of(std::ssize(tokens_.all()), "token"));
  }
  restore_recent_use();
  jobs_.reconnect();
}

std::vector<JobId> Host::submit(const std::vector<Value>& jobs, const Submitter& submitter,
                                const Caller& caller) {
  rations_.check(caller, jobs.size(), 0);
  const Person person = caller.as_person(site_.settings.config.admins);
  std::vector<JobSpec> specs;
  std::map<std::size_t, Fd> listeners;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for_job(index, [&] {
      const JobCompiler::Ration ration(site_.compiler, rations_.constraints_left(caller));
      specs.push_back(read_submitted(jobs[index], submitter, person, site_));
      resolve_after(specs, jobs_, site_);
      if (const auto refusal = refusal_for(specs.back(), site_))
        throw JobError(*refusal, index, JobError::Fault::never_fits);
      if (!specs.back().is_service()) return;
      rations_.check_services(caller, listeners.size() + 1);
      listeners[index] = listen_for(specs.back().port, submitter.account);
    });
    bytes += bytes_of(specs.back(), submitter);
    rations_.check(caller, jobs.size(), bytes);
  }
  site_.logbook.headroom().require(bytes);
  std::vector<JobId> ids;
  ids.reserve(specs.size());
  for (JobSpec& spec : specs) {
    Labels sources = sources_of(spec, stated_keys(jobs[ids.size()]), site_.settings.config);
    ids.push_back(jobs_.add(std::move(spec), std::move(sources), submitter,
                            std::move(listeners[ids.size()])));
    if (const auto job = jobs_.live().find(ids.back()); job != jobs_.live().end())
      rations_.add(job->second);
  }
  return ids;
}

Json Host::dry_run(const std::vector<Value>& jobs, const Submitter& submitter,
                   const Caller& caller) {
  const Person person = caller.as_person(site_.settings.config.admins);
  const JobCompiler::Ration ration(site_.compiler, rations_.constraints_left(caller));
  const std::optional<std::string>& shortage = site_.logbook.headroom().shortage();
  Json answers = Json::array();
  std::vector<JobSpec> specs;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for_job(index, [&] {
      const JobSpec& spec =
          specs.emplace_back(read_submitted(jobs[index], submitter, person, site_));
      const std::optional<std::string> deferral = resolve_after(specs, jobs_, site_);
      if (spec.is_service()) listen_for(spec.port, submitter.account);
      Json answer{{"name", spec.name}, {"queue", spec.queue}, {"pretend", site_.inventory.pretend}};
      if (const std::optional<std::string> above = above_max(site_.settings.config, spec)) {
        answer.update(plain_outcome("rejected", "max", *above));
      } else if (shortage) {
        answer.update(plain_outcome("rejected", "disk_full", *shortage));
      } else {
        answer.update(dry_run_answer(question(), jobs_.next_id(), spec));
      }
      if (deferral && answer["outcome"] != "rejected")
        answer.update(plain_outcome("waits", "deferred", *deferral));
      if (spec.deadline && answer["outcome"] != "rejected") answer["deadline"] = try_deadline(spec);
      answer["offer"] = jobs_.timekeeper().offer(spec, submitter.account.uid);
      answers.push_back(std::move(answer));
    });
  }
  return answers;
}

Json Host::fit(const Value& keys, const Caller& caller) {
  const Config& config = site_.settings.config;
  const JobCompiler::Ration ration(site_.compiler, rations_.constraints_left(caller));
  const JobSpec job =
      read_queued_job(keys, config, caller.as_person(config.admins), Driver::server);
  if (const std::optional<std::string> above = above_max(config, job)) throw InputError(*above);
  return replicas_that_fit(question(), job, false);
}

Json Host::try_deadline(const JobSpec& spec) {
  Question asked = question();
  Rehearsal trial(site_.scheduler, jobs_.next_id(), asked.now, asked.ending);
  trial.propose(site_.compiler.request(jobs_.next_id(), spec, asked.now));
  trial.settle();
  asked.scheduler = &trial.scheduler();
  return deadline_answer(asked, jobs_.next_id());
}

void Host::decide_now() {
  site_.logbook.act_for_token(std::nullopt);
  if (!site_.logbook.headroom().shortage()) decide();
}

bool Host::settle() {
  Logbook& logbook = site_.logbook;
  Headroom& headroom = logbook.headroom();
  if (!headroom.exhausted() || site_.now() >= first_commit_at_) headroom.tend();
  if (headroom.shortage()) {
    wake_at_ = site_.now() + disk_poll;
    jobs_.tend_services();
  } else {
    decide();
  }
  if (headroom.exhausted()) {
    // What waits in memory is only what a new server would find out again: how runs have ended.
    return std::exchange(events_at_last_settle_, logbook.events_recorded()) !=
           logbook.events_recorded();
  }
  observer_.tend();
  books_.tend(*this);
  save_recent_use();
  const bool changed = logbook.commit();
  // Acting on the plan has changed something again, as a start that fails does.
  if (logbook.events_recorded() != events_at_last_save_) wake_at_ = site_.now();
  return changed;
}

void Host::decide() {
  observer_.feed_scheduler();
  for (int decisions = 0; decisions < decisions_per_commit; ++decisions) {
    jobs_.tend_deferred();
    jobs_.tend_services();
    carry_out(site_.scheduler.decide(site_.now()));
    if (jobs_.next_deferred() < wake_at_.value_or(end_of_time))
      wake_at_ = std::max(jobs_.next_deferred(), site_.now());
    if (!wake_at_ || *wake_at_ > site_.now()) break;
  }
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
  if (std::optional<std::string> pause = jobs_.pause_of(job)) return *pause;
  return wait_reason(question(), jobs_.waiter_of(job)->id, &job.spec);
}

void Host::carry_out(const Plan& plan) {
  wake_at_ = plan.wake_at;
  outages_.follow_hours();
  for (const JobId id : plan.over_time) jobs_.stop_at_time_limit(id);
  for (const Plan::Notice& notice : plan.notices) jobs_.notice(notice);
  for (const Plan::Start& start : plan.starts) {
    // Its service may want yet another.
    if (start.job != public_id(start.job)) wake_at_ = site_.now();
    jobs_.start(start.job, start.placement);
  }
  for (const Plan::Resize& resize : plan.resizes) {
    std::optional<Eviction> cause;
    if (resize.cause) cause = eviction_for(*resize.cause);
    jobs_.resize(resize.job, resize.placement, std::move(cause));
  }
  for (const Plan::Eviction& eviction : plan.evictions)
    jobs_.evict(eviction.job, eviction_for(eviction.cause));
  for (const JobId id : plan.rejections) {
    const JobRecord& job = jobs_.live().at(id);
    jobs_.reject(id, job.start_error.empty() ? why_it_waits(job) : job.start_error);
  }
}

Eviction Host::eviction_for(const Plan::Cause& cause) const {
  Eviction eviction{.rule = to_string(cause.rule), .at = site_.now()};
  std::string label = eviction.beneficiary = fmt::format("reservation {}", cause.beneficiary);
  if (cause.rule == Rule::hours) label = eviction.beneficiary = site_.node().name;
  if (cause.is_for_a_job()) {
    const JobRecord& job = jobs_.live().at(cause.beneficiary);
    eviction.beneficiary = job.spec.name;
    eviction.beneficiary_id = public_id(job.id);
    label = job.label();
  }
  eviction.message = eviction_sentence(label, eviction.rule);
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
  const Time at = std::min(Time{kept.at("at_ms")}, site_.now());
  for (const Json& queue : kept.at("queues")) {
    if (known.contains(queue.at("name")) || site_.settings.has_queue(queue.at("name")))
      site_.scheduler.restore_recent_use(queue.at("name"), {queue.at("recent")}, at);
  }
}

}  // namespace allot
