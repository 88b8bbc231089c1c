#include "host/jobs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "host/endings.hpp"
#include "journal/event.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/explain.hpp"

namespace allot {
namespace {

// How long after the end of a grace the server leaves the killing to the job's shepherd.
constexpr Millis shepherds_leeway{2000};

}  // namespace

Jobs::Jobs(EventLoop& loop, Site& site, Equipment& equipment)
    : loop_(&loop),
      site_(&site),
      enclosures_(loop, site, equipment),
      notifier_(loop, site, enclosures_),
      housekeeper_(loop, site, enclosures_),
      shepherds_(
          loop, *site.folder, [this](JobId id) { on_shepherd_gone(id); },
          [this](JobId id) {
            const JobRecord& job = live_.at(id);
            if (const auto stage = shepherds_.attempt(job).stage())
              report_stage(id, *stage, job.tag);
          }),
      timekeeper_(loop, site),
      proxy_(loop),
      last_id_(site.logbook.store().last_job(first_crew_id(1))) {
  recover();
}

std::optional<JobRecord> Jobs::find(JobId id) const {
  if (const auto found = live_.find(id); found != live_.end()) return found->second;
  const std::optional<std::string> stored = site_->logbook.store().job(id);
  return stored ? std::optional(parse_record(*stored)) : std::nullopt;
}

std::optional<std::string> Jobs::pause_of(const JobRecord& job) const {
  if (job.deferred) return why_deferred(job);
  if (job.is_service() || job.is_array()) {
    if (const JobRecord* waiter = waiter_of(job)) return pause_of(*waiter);
    return job.is_array() ? "its next tasks are about to be made"
                          : "it is about to ask for replicas";
  }
  if (job.restarts.not_before) return describe_restart(job, site_->now());
  if (job.start_error.empty()) return std::nullopt;
  return "its last start failed, and will be tried again: " + job.start_error;
}

JobId Jobs::add(JobSpec spec, Labels sources, const Submitter& submitter, Fd listener) {
  const JobId id = ++last_id_;
  const Time now = site_->now();
  JobRecord& job = live_[id] = {.id = id,
                                .spec = std::move(spec),
                                .submitter = submitter,
                                .submitted = now,
                                .pretend = site_->inventory.pretend,
                                .since = now,
                                .sources = std::move(sources)};
  job.deferred = !job.spec.after.empty() || job.spec.not_before;
  job.awaits = job.spec.after;
  if (job.spec.sleep_after && !job.deferred) job.state = JobState::asleep;
  record("submit", job, job.spec.user, submit_fields(job.spec));
  if (job.is_service()) {
    services_.insert(id);
    open_port(job, std::move(listener));
  }
  if (job.is_array()) open_array(job, true);
  if (job.deferred) {
    defer(job);
  } else {
    enter(job);
  }
  if (submitter.client && !shepherds_.watch(job)) on_shepherd_gone(id);
  return id;
}

void Jobs::cancel(JobId id, const std::string& actor) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  Ending cancelled{JobState::cancelled, "cancelled", "it was cancelled by " + actor};
  if (JobRecord& job = found->second; job.is_service()) {
    stop_service(job, cancelled, actor);
    if (crews_of(id).empty()) end(job, job.ending, actor);
  } else if (job.is_array()) {
    stop_array(job, cancelled, actor);
  } else if (job.state == JobState::waiting) {
    end(job, std::move(cancelled), actor);
  } else {
    stop(job, std::move(cancelled), actor);
  }
}

void Jobs::notice(const Plan::Notice& notice) {
  JobRecord& job = live_.at(notice.job);
  note_past(job);
  job.risk = notice.risk ? describe(*notice.risk) : "";
  record(event_of(notice), job, scheduler_actor, notice_fields(notice));
  if (notice.risk) notifier_.tell(job, "warn", job.risk);
}

void Jobs::note_past(JobRecord& job) const {
  job.past = past_of(site_->scheduler.state(), job.id, job.past);
}

void Jobs::stop_at_time_limit(JobId id) {
  JobRecord& job = live_.at(id);
  stop(job, time_limit_ending(job), scheduler_actor);
}

void Jobs::start(JobId id, const Placement& placement) {
  JobRecord& job = live_.at(id);
  if (job.is_crew()) seat(job);
  begin_run(job, placement, "start", Json::object());
}

void Jobs::resize(JobId id, const Placement& placement, std::optional<Eviction> cause) {
  JobRecord& job = live_.at(id);
  if (job.state == JobState::stopping && !resizing_.contains(id)) return;
  const std::string message =
      describe_resize(job, grants_for(placement, site_->cluster, site_->inventory), cause);
  halt(job, {Halt::Then::resize, job.spec.stop_grace, "resize", message});
  if (cause) cause->message = message;
  if (cause) job.last_eviction = cause;
  Json fields = fields_of(cause);
  fields["reason"] = job.halt.reason;
  record("stopping", job, scheduler_actor, fields);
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

void Jobs::clear_out(JobId id, Eviction cause, std::optional<Millis> grace,
                     const std::string& actor) {
  JobRecord& job = live_.at(id);
  site_->scheduler.stopping(id, site_->now());
  interrupt(job, std::move(cause), grace.value_or(job.spec.stop_grace), actor);
}

void Jobs::expel(JobId id, Ending why, std::optional<Millis> grace) {
  JobRecord& job = live_.at(id);
  stop(job, std::move(why), scheduler_actor);
  if (grace) halt(job, {job.halt.then, *grace, job.halt.reason, job.halt.message});
  site_->logbook.save(job);
}

void Jobs::warn(JobId id, const std::string& reason, const std::string& message) {
  JobRecord& job = live_.at(id);
  job.warning = message;
  record("warn", job, scheduler_actor, {{"reason", reason}, {"message", message}});
  notifier_.tell(job, "warn", message);
}

void Jobs::stop(JobRecord& job, Ending why, const std::string& actor) {
  if (job.is_ending()) return;
  site_->scheduler.stopping(job.id, site_->now());
  halt(job, {Halt::Then::end, job.spec.stop_grace, why.reason, why.message});
  job.ending = std::move(why);
  record("stopping", job, actor, {{"reason", job.halt.reason}});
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
  notifier_.tell(job, "evict", cause.message);
  job.last_eviction = std::move(cause);
  if (failure) {
    record("stopping", job, actor, {{"reason", job.halt.reason}});
    return;
  }
  ++job.evictions;
  record("evict", job, actor, fields_of(job.last_eviction));
}

void Jobs::halt(JobRecord& job, Halt order) {
  if (job.state == JobState::stopping) order.grace = std::min(order.grace, job.halt.grace);
  job.state = JobState::stopping;
  job.halt = std::move(order);
  resizing_.erase(job.id);
  site_->logbook.after_commit([this, id = job.id, tag = job.tag] {
    if (const JobRecord* same = running(id, tag)) pass_on_halt(*same);
  });
}

void Jobs::pass_on_halt(const JobRecord& job) {
  if (job.is_crew() && is_draining(job)) return;
  const auto drain = drains_.find(job.id);
  const Millis grace = drain == drains_.end()
                           ? job.halt.grace
                           : std::max(drain->second.grace_ends - site_->now(), Millis{});
  shepherds_.ask_to_stop(job, grace);
  if (!job.cgroup) return;
  const auto force = [this, id = job.id, tag = job.tag] { force_out(id, tag); };
  const auto [timer, fresh] = timers_.try_emplace(job.id, *loop_, force);
  const std::int64_t wait_ms = (grace + shepherds_leeway).value;
  if (fresh || wait_ms < timer->second.left_ms()) timer->second.set(wait_ms);
}

void Jobs::end(JobRecord& job, Ending ending, const std::string& actor) {
  const JobId id = job.id;
  const Time now = site_->now();
  if (job.is_scheduled()) site_->scheduler.end(id, now);
  job.restarts.not_before.reset();
  forget_deferral(job);
  job.deferred = false;
  if (job.is_array()) close_array(job);
  job.enter(ending.state, now);
  job.ended = now;
  job.ending = std::move(ending);
  if (job.is_crew()) {
    end_crew(job, actor);
    return;
  }
  // What it has saved there is kept for a while.
  if (rmdir(job.enclosure.checkpoints.c_str()) == 0) job.enclosure.checkpoints.clear();
  const Ending& how = job.ending;
  if (how.failed_in == "scheduling") {
    record("reject", job, actor, {{"reason", how.message}});
  } else {
    const bool early = job.state == JobState::cancelled || how.reason == "lost";
    record(early ? "cancel" : "finish", job, actor,
           {{"reason", how.reason},
            {"state", to_string(job.state)},
            {"exit_code", how.exit_code ? Json(*how.exit_code) : Json()}});
  }
  notifier_.tell(job, "end", how.message);
  housekeeper_.after_end(job, live_);
  shepherds_.forget(id);
  leave_attempt(job);
  resizing_.erase(id);
  stand_in_queues_.erase(id);
  services_.erase(id);
  proxy_.forget(id);
  const auto ended = live_.extract(id);
  if (ended.mapped().task) count_ended(ended.mapped());
}

}  // namespace allot
