// How `Jobs` sees one attempt through, from its start to what follows its end.

#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "host/endings.hpp"
#include "host/jobs.hpp"
#include "host/launches.hpp"
#include "host/restore.hpp"
#include "journal/event.hpp"
#include "os/crypto.hpp"

namespace allot {

void Jobs::begin_run(JobRecord& job, const Placement& placement, const char* event, Json fields) {
  job.stage = next_stage(job.stages(), std::nullopt);
  job.enter(job.stage == RunStage::running ? JobState::running : JobState::starting, site_->now());
  if (!job.started) job.started = job.since;
  ++job.attempt;
  job.grants = grants_for(placement, site_->cluster, site_->inventory);
  job.pretend = site_->inventory.pretend;
  job.boot = boot_id();
  job.tag = random_hex(12);
  job.hears_limit = true;
  job.start_error.clear();
  job.warning.clear();
  job.prepared_in.reset();
  // Nothing runs in it before the commit, and the next server sweeps away what was not committed.
  enclosures_.open(job, [this, &job](const std::string& error) {
    site_->logbook.save(job);
    site_->logbook.after_commit([this, id = job.id, tag = job.tag, error] {
      if (JobRecord* same = running(id, tag)) launch(*same, error);
    });
  });
  fields["replicas"] = placement_to_json(site_->cluster, placement);
  fields["attempt"] = job.attempt;
  record(event, job, scheduler_actor, fields);
}

JobRecord* Jobs::running(JobId id, const std::string& tag) {
  const auto found = live_.find(id);
  if (found == live_.end() || enclosures_.is_closing(id)) return nullptr;
  return found->second.holds_resources() && found->second.tag == tag ? &found->second : nullptr;
}

void Jobs::launch(JobRecord& job, std::string error) {
  // The plan that started it may also have stopped it.
  if (job.state == JobState::stopping) {
    close(job, {.stop = Exit::Stop::asked, .skipped = true});
    return;
  }
  try {
    if (std::ranges::count(job.seats, 0, &Seat::port) > 0) error = "no port is free for it";
    if (error.empty()) shepherds_.start(job, launch_of(job));
  } catch (const std::system_error& fault) {
    error = fault.what();
  }
  if (!error.empty()) {
    enclosures_.close(job.id, [this, &job, error] { start_failed(job, error); });
    return;
  }
  timekeeper_.watch(job);
  notifier_.tell(job, "start", job.is_crew() ? "a replica has started" : "it has started");
  if (!job.submitter.client && !shepherds_.watch(job)) on_shepherd_gone(job.id);
}

Launch Jobs::launch_of(const JobRecord& job) const {
  Launch launch = launch_for(job);
  launch.shepherds_cgroup = site_->confinement.shepherds();
  launch.log_limit = site_->settings.confine.log;
  return launch;
}

void Jobs::start_failed(JobRecord& job, const std::string& error) {
  if (job.state == JobState::stopping) {
    on_exit(job, {.stop = Exit::Stop::asked, .skipped = true});
    return;
  }
  leave_attempt(job);
  job.since = site_->now();  // it has not run
  job.state = JobState::waiting;
  site_->scheduler.start_failed(job.id, job.since);
  if (--job.attempt == 0) job.started.reset();
  job.start_error = error;
  record("stop", job, scheduler_actor, {{"reason", error}});
}

void Jobs::report_stage(JobId id, RunStage stage, const std::string& tag) {
  JobRecord* job = running(id, tag);
  if (job == nullptr || stage <= job->stage) return;
  if (job->stage == RunStage::prepare) job->prepared_in = site_->now() - job->since;
  job->stage = stage;
  if (stage != RunStage::running || job->state != JobState::starting) {
    site_->logbook.save(*job);
    return;
  }
  job->state = JobState::running;
  record("ready", *job, scheduler_actor, Json::object());
}

void Jobs::report_exit(JobId id, const Exit& exit, const std::optional<std::string>& tag) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  if (JobRecord* job = running(id, tag.value_or(found->second.tag))) close(*job, exit);
}

const JobRecord* Jobs::occupant_of(JobId id) const {
  const auto has_processes = [this](const JobRecord& one) {
    return one.holds_resources() && !one.is_service() && enclosures_.is_open(one.id);
  };
  if (const auto own = live_.find(id); own != live_.end() && has_processes(own->second))
    return &own->second;
  for (auto crew = live_.lower_bound(first_crew_id(id));
       crew != live_.end() && crew->second.is_crew() && public_id(crew->first) == id; ++crew) {
    if (has_processes(crew->second)) return &crew->second;
  }
  return nullptr;
}

void Jobs::admit(JobId id, const std::string& tag, pid_t process) {
  const JobRecord* job = running(id, tag);
  if (job == nullptr || !enclosures_.is_open(id)) throw InputError("that run of the job is over");
  if (!job->cgroup) return;
  // The pid is the kernel's word, but its process may have ended since, and another taken it.
  const std::optional<ProcessId> before = identify(process);
  if (!before || !runs_only_as(process, job->submitter.account.uid))
    throw InputError("only a process of the job's owner can join it");
  try {
    job->cgroup.admit(process);
  } catch (const std::system_error& error) {
    throw InputError(std::string("cannot enter the job's cgroup: ") + error.what());
  }
  if (!open_process(*before)) throw InputError("the process has ended");
  rank_for_oom_killer(process, job->reserved().memory.any());
}

// A shepherd kills at the end of the grace. But `allot run` is the user's own process, and even a
// shepherd can be held up, by a folder that never answers.
void Jobs::force_out(JobId id, const std::string& tag) {
  JobRecord* job = running(id, tag);
  if (job == nullptr) return;
  close(*job,
        {.code = 128 + SIGKILL, .signal = SIGKILL, .stop = Exit::Stop::asked, .stage = job->stage});
}

void Jobs::close(JobRecord& job, const Exit& exit) {
  enclosures_.close(job.id, [this, &job, exit] { on_exit(job, exit); });
}

void Jobs::on_shepherd_gone(JobId id) {
  JobRecord& job = live_.at(id);
  shepherds_.forget(id);
  const bool attached = job.submitter.client.has_value();
  if (job.state == JobState::waiting) {
    end(job, {JobState::cancelled, "cancelled", "its `allot run` ended while it waited"},
        job.spec.user);
    return;
  }
  if (attached && job.interrupted()) {
    job.halt.then = Halt::Then::end;  // nobody is left to run it again
    job.ending = {JobState::cancelled, "cancelled",
                  "its `allot run` ended while it was being stopped"};
  }
  if (enclosures_.is_closing(id)) return;
  const Attempt attempt = shepherds_.attempt(job);
  if (const std::optional<Exit> exit = attempt.exit()) {
    close(job, *exit);
    return;
  }
  const bool ran = attached || attempt.launched() || is_disowned(job);
  // Its processes have no parent to answer to, and their GPUs are about to be given out again.
  if (ran && !job.cgroup) kill_by_environment(job.tag_variable());
  enclosures_.close(id, [this, &job, ran] { on_loss(job, ran); });
}

void Jobs::on_loss(JobRecord& job, bool ran) {
  timekeeper_.finish(job);
  if (job.interrupted()) {
    resume(job, ran);
  } else if (job.state == JobState::stopping) {
    end(job, job.ending, scheduler_actor);
  } else if (!ran) {
    start_failed(job, "its shepherd ended before running the command");
  } else if (job.boot != boot_id() && !job.submitter.client &&
             (job.spec.preemptible || job.spec.restart_always)) {
    job.halt = {Halt::Then::wait, {}, "reboot", lost_ending(job).message};
    job.last_eviction = {"reboot", site_->node().name, std::nullopt, job.halt.message,
                         site_->now()};
    resume(job, true);
  } else {
    conclude(job, lost_ending(job));
  }
}

void Jobs::on_exit(JobRecord& job, const Exit& exit) {
  timekeeper_.finish(job);
  if (!exit.skipped && exit.startup_error.empty()) job.stage = exit.stage;
  if (job.interrupted() && (exit.stop == Exit::Stop::asked || blames_hardware(job, exit))) {
    resume(job, !exit.skipped);
  } else if (ended_by_shutdown(job, exit)) {
    on_loss(job, true);
  } else {
    conclude(job, ending_for(job, exit));
  }
}

void Jobs::conclude(JobRecord& job, Ending ending) {
  if (!goes_again(job, ending) || deserted(job)) {
    end(job, std::move(ending), scheduler_actor);
    return;
  }
  const Time now = site_->now();
  if (job.is_out_of_time(now)) {
    end(job, time_limit_ending(job), scheduler_actor);
    return;
  }
  leave_attempt(job);
  resizing_.erase(job.id);
  plan_restart(job, std::move(ending), now);
  note_past(job);
  site_->scheduler.end(job.id, now);
  job.past.stopped_at = now;
  job.enter(JobState::waiting, now);
  rest(job);
  const Restarts& restarts = job.restarts;
  record("stop", job, scheduler_actor,
         {{"reason", job.spec.restart_always ? "restart" : "retry"},
          {"end_reason", restarts.cause.reason},
          {"exit_code", restarts.cause.exit_code ? Json(*restarts.cause.exit_code) : Json()}});
}

// The scheduler does not know of a job during its pause.
void Jobs::rest(JobRecord& job) {
  const auto wake = [this, &job] {
    job.restarts.not_before.reset();
    site_->scheduler.submit(request_of(job), site_->now(), job.past);
    timekeeper_.revise(job);
    site_->logbook.save(job);
    timers_.erase(job.id);
  };
  timers_.erase(job.id);
  timers_.try_emplace(job.id, *loop_, wake)
      .first->second.set((job.restarts.not_before.value_or(Time{}) - site_->now()).value);
}

void Jobs::resume(JobRecord& job, bool ran) {
  const Time now = site_->now();
  if (job.is_out_of_time(now)) {
    end(job, time_limit_ending(job), scheduler_actor);
    return;
  }
  const auto next = resizing_.extract(job.id);
  const bool resizes = next && gains_only_working_gpus(job, next.mapped().placement);
  leave_attempt(job);
  if (!ran) --job.attempt;
  job.past.stopped_at = now;
  if (!resizes) {
    site_->scheduler.stopped(job.id, now, job.halt.reason == "fail" || job.halt.reason == "reboot");
  } else if (site_->scheduler.resized(job.id, now)) {
    note_past(job);
    begin_run(job, next.mapped().placement, "resize", fields_of(next.mapped().cause));
    return;
  }
  note_past(job);
  job.enter(JobState::waiting, now);
  record("stop", job, scheduler_actor, {{"reason", job.halt.reason}});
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

void Jobs::leave_attempt(JobRecord& job) {
  if (!job.submitter.client) shepherds_.forget(job.id);
  timers_.erase(job.id);
  drains_.erase(job.id);
  timekeeper_.forget(job.id);
  enclosures_.remove_progress_folder(job);
  site_->logbook.after_commit([attempt = shepherds_.attempt(job)] { attempt.remove(); });
  if (!job.live()) return;
  job.grants.clear();
  job.access = {};
  job.cgroup = {};
  // An `allot run` that ended while the attempt was being closed cannot run another.
  site_->logbook.after_commit([this, id = job.id] {
    const auto found = live_.find(id);
    if (found != live_.end() && deserted(found->second)) on_shepherd_gone(id);
  });
}

bool Jobs::deserted(const JobRecord& job) const {
  return job.submitter.client && !shepherds_.watches(job.id);
}

}  // namespace allot
