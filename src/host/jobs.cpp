#include "host/jobs.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "core/inspection.hpp"
#include "journal/event.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::string random_tag() {
  static std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

Json fields_of(const std::optional<Eviction>& cause) {
  if (!cause) return Json::object();
  Json fields{{"for", cause->beneficiary}, {"rule", cause->rule}};
  if (cause->beneficiary_id) fields["for_id"] = *cause->beneficiary_id;
  return fields;
}

}  // namespace

Jobs::Jobs(EventLoop& loop, Site& site)
    : site_(&site),
      shepherds_(loop, *site.folder, [this](JobId id) { on_shepherd_gone(id); }),
      last_id_(site.logbook.store().last_job()) {
  recover();
}

std::optional<JobRecord> Jobs::find(JobId id) const {
  if (const auto found = live_.find(id); found != live_.end()) return found->second;
  const std::optional<std::string> stored = site_->logbook.store().job(id);
  return stored ? std::optional(parse_record(*stored)) : std::nullopt;
}

JobId Jobs::add(JobSpec spec, const Submitter& submitter) {
  const JobId id = ++last_id_;
  const Time now = site_->now();
  JobRecord& job = live_[id] = {.id = id,
                                .spec = std::move(spec),
                                .submitter = submitter,
                                .submitted = now,
                                .pretend = site_->inventory.pretend,
                                .since = now};
  site_->scheduler.submit(site_->compiler.request(id, job.spec, now), now);
  site_->logbook.record("submit", job, site_->user, submit_fields(job.spec));
  if (submitter.client && !shepherds_.watch(job)) on_shepherd_gone(id);
  return id;
}

void Jobs::cancel(JobId id) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  Ending cancelled{JobState::cancelled, "cancelled", "it was cancelled by " + site_->user};
  if (found->second.state == JobState::waiting) {
    end(found->second, std::move(cancelled), site_->user);
  } else {
    stop(found->second, std::move(cancelled), site_->user);
  }
}

void Jobs::report_exit(JobId id, const Exit& exit, const std::optional<std::string>& tag) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  JobRecord& job = found->second;
  if (job.holds_resources() && tag.value_or(job.tag) == job.tag) on_exit(job, exit);
}

void Jobs::stop_at_time_limit(JobId id) {
  JobRecord& job = live_.at(id);
  stop(job, time_limit_ending(job), scheduler_actor);
}

void Jobs::start(JobId id, const Placement& placement) {
  begin_run(live_.at(id), placement, "start", Json::object());
}

void Jobs::resize(JobId id, const Placement& placement, std::optional<Eviction> cause) {
  JobRecord& job = live_.at(id);
  if (job.state == JobState::stopping && !resizing_.contains(id)) return;
  halt(job, {Halt::Then::resize, job.spec.stop_grace, "resize",
             cause ? cause->message : "it grows to " + count_of(std::ssize(placement), "replica")});
  if (cause) job.last_eviction = cause;
  Json fields = fields_of(cause);
  fields["reason"] = job.halt.reason;
  site_->logbook.record("stopping", job, scheduler_actor, fields);
  resizing_[id] = {placement, std::move(cause)};
}

void Jobs::evict(JobId id, Eviction cause) {
  JobRecord& job = live_.at(id);
  interrupt(job, std::move(cause), job.spec.stop_grace, scheduler_actor);
}

void Jobs::reject(JobId id, const std::string& cause) {
  JobRecord& job = live_.at(id);
  end(job, {JobState::failed, "max_wait", max_wait_reason(job.spec, cause), "scheduling"},
      scheduler_actor);
}

void Jobs::clear_out(JobId id, Eviction cause, std::optional<Millis> grace) {
  JobRecord& job = live_.at(id);
  site_->scheduler.stopping(id, site_->now());
  interrupt(job, std::move(cause), grace.value_or(job.spec.stop_grace), site_->user);
}

void Jobs::begin_run(JobRecord& job, const Placement& placement, const char* event, Json fields) {
  job.enter(JobState::running, site_->now());
  if (!job.started) job.started = job.since;
  ++job.attempt;
  job.grants = grants_for(placement, site_->cluster, site_->inventory);
  job.pretend = site_->inventory.pretend;
  job.boot = boot_id();
  job.tag = random_tag();
  job.start_error.clear();
  fields["replicas"] = placement_to_json(site_->cluster, placement);
  fields["attempt"] = job.attempt;
  site_->logbook.record(event, job, scheduler_actor, fields);
  if (!job.submitter.client) site_->logbook.after_commit([this, id = job.id] { launch(id); });
}

void Jobs::launch(JobId id) {
  JobRecord& job = live_.at(id);
  // The plan that started it may also have stopped it.
  if (job.state == JobState::stopping) {
    on_exit(job, {.stop = Exit::Stop::asked, .skipped = true});
    return;
  }
  try {
    shepherds_.start(job);
  } catch (const std::system_error& error) {
    start_failed(job, error.what());
    return;
  }
  if (!shepherds_.watch(job)) on_shepherd_gone(id);
}

void Jobs::start_failed(JobRecord& job, const std::string& error) {
  shepherds_.forget(job.id);
  remove_attempt(job);
  job.since = site_->now();  // it has not run
  job.state = JobState::waiting;
  site_->scheduler.start_failed(job.id, job.since);
  if (--job.attempt == 0) job.started.reset();
  job.grants.clear();
  job.start_error = error;
  site_->logbook.record("stop", job, scheduler_actor, {{"reason", error}});
}

void Jobs::stop(JobRecord& job, Ending why, const std::string& actor) {
  if (job.state == JobState::stopping && !job.interrupted()) return;
  site_->scheduler.stopping(job.id, site_->now());
  halt(job, {Halt::Then::end, job.spec.stop_grace, why.reason, why.message});
  job.ending = std::move(why);
  site_->logbook.record("stopping", job, actor, {{"reason", job.halt.reason}});
}

void Jobs::interrupt(JobRecord& job, Eviction cause, Millis grace, const std::string& actor) {
  if (job.state == JobState::stopping && !resizing_.contains(job.id)) {
    // It is on its way out already, and can only be hurried.
    halt(job, {job.halt.then, grace, job.halt.reason, job.halt.message});
    site_->logbook.save(job);
    return;
  }
  const bool failure = cause.rule == "fail";
  halt(job, {Halt::Then::wait, grace, failure ? "fail" : "evicted", cause.message});
  job.last_eviction = std::move(cause);
  if (failure) {
    site_->logbook.record("stopping", job, actor, {{"reason", job.halt.reason}});
    return;
  }
  ++job.evictions;
  site_->logbook.record("evict", job, actor, fields_of(job.last_eviction));
}

void Jobs::halt(JobRecord& job, Halt order) {
  if (job.state == JobState::stopping) order.grace = std::min(order.grace, job.halt.grace);
  job.state = JobState::stopping;
  job.halt = std::move(order);
  resizing_.erase(job.id);
  site_->logbook.after_commit([this, id = job.id, tag = job.tag] {
    const auto found = live_.find(id);
    if (found != live_.end() && found->second.tag == tag) shepherds_.ask_to_stop(found->second);
  });
}

void Jobs::on_shepherd_gone(JobId id) {
  JobRecord& job = live_.at(id);
  const bool attached = job.submitter.client.has_value();
  if (job.state == JobState::waiting) {
    end(job, {JobState::cancelled, "cancelled", "its `allot run` ended while it waited"},
        site_->user);
    return;
  }
  if (attached && job.interrupted()) {
    job.halt.then = Halt::Then::end;  // nobody is left to run it again
    job.ending = {JobState::cancelled, "cancelled",
                  "its `allot run` ended while it was being stopped"};
  }
  const Attempt attempt = shepherds_.attempt(job);
  if (const std::optional<Exit> exit = attempt.exit()) {
    on_exit(job, *exit);
    return;
  }
  const bool ran = attached || attempt.launched();
  // Its processes have no parent to answer to, and their GPUs are about to be given out again.
  if (ran) kill_by_environment(job.tag_variable());
  if (job.interrupted()) {
    resume(job, ran);
  } else if (job.state == JobState::stopping) {
    end(job, job.ending, scheduler_actor);
  } else if (ran) {
    end(job, lost_ending(job), scheduler_actor);
  } else {
    start_failed(job, "its shepherd ended before running the command");
  }
}

void Jobs::on_exit(JobRecord& job, const Exit& exit) {
  if (job.interrupted() && exit.stop == Exit::Stop::asked) {
    resume(job, !exit.skipped);
  } else {
    end(job, ending_for(job, exit), scheduler_actor);
  }
}

void Jobs::resume(JobRecord& job, bool ran) {
  const Time now = site_->now();
  if (job.spec.time_limit && job.ran_by(now) >= *job.spec.time_limit) {
    end(job, time_limit_ending(job), scheduler_actor);
    return;
  }
  if (!job.submitter.client) shepherds_.forget(job.id);
  remove_attempt(job);
  if (!ran) --job.attempt;
  job.past.stopped_at = now;
  const auto next = resizing_.extract(job.id);
  if (next && gains_only_working_gpus(job, next.mapped().placement)) {
    site_->scheduler.resized(job.id, now);
    begin_run(job, next.mapped().placement, "resize", fields_of(next.mapped().cause));
    return;
  }
  site_->scheduler.stopped(job.id, now);
  job.enter(JobState::waiting, now);
  job.grants.clear();
  site_->logbook.record("stop", job, scheduler_actor, {{"reason", job.halt.reason}});
}

// A GPU may have been drained since the plan gave it to the job.
bool Jobs::gains_only_working_gpus(const JobRecord& job, const Placement& next) const {
  const auto has = [&](std::size_t gpu) {
    return std::ranges::any_of(job.grants, [&](const Grant& grant) {
      return std::ranges::count(grant.gpus, site_->inventory.gpus[gpu].uuid, &GpuGrant::uuid) > 0;
    });
  };
  return std::ranges::all_of(next, [&](const Replica& replica) {
    return std::ranges::all_of(replica.gpus, [&](std::size_t gpu) {
      return has(gpu) || in_service(site_->scheduler.state(), {0, gpu});
    });
  });
}

void Jobs::end(JobRecord& job, Ending ending, const std::string& actor) {
  const JobId id = job.id;
  const Time now = site_->now();
  site_->scheduler.end(id, now);
  job.enter(ending.state, now);
  job.ended = now;
  job.ending = std::move(ending);
  const Ending& how = job.ending;
  if (how.failed_in == "scheduling") {
    site_->logbook.record("reject", job, actor, {{"reason", how.message}});
  } else {
    const bool early = job.state == JobState::cancelled || how.reason == "lost";
    site_->logbook.record(early ? "cancel" : "finish", job, actor,
                          {{"reason", how.reason},
                           {"state", to_string(job.state)},
                           {"exit_code", how.exit_code ? Json(*how.exit_code) : Json()}});
  }
  shepherds_.forget(id);
  remove_attempt(job);
  resizing_.erase(id);
  stand_in_queues_.erase(id);
  live_.erase(id);
}

void Jobs::remove_attempt(const JobRecord& job) {
  site_->logbook.after_commit([attempt = shepherds_.attempt(job)] { attempt.remove(); });
}

}  // namespace allot
