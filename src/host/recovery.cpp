// How `Jobs` takes over from the last server that used the state folder.

#include "host/jobs.hpp"
#include "host/restore.hpp"

namespace allot {

void Jobs::recover() {
  std::set<std::string> attempts;
  const bool copied = site_->provenance != Provenance::home;
  const bool restored = site_->provenance == Provenance::restored;
  if (restored) end_replaced_jobs(*site_->folder);
  for (const std::string& stored : site_->logbook.store().jobs(true, 0, -1)) {
    JobRecord read = parse_record(stored);
    JobRecord& job = live_[read.id] = std::move(read);
    // In a folder that was only moved, the shepherds still answer.
    const bool runs = job.holds_resources() && !job.is_service();
    if (copied && (job.submitter.client || (runs && !shepherds_.attempt(job).connect()))) {
      if (restored && runs) kill_by_environment(job.tag_variable());
      disown(job);
      site_->logbook.save(job);
    }
    if (!job.is_crew() && site_->settings.has_children(job.spec.queue))
      stand_in_queues_[job.id] = job.spec.queue + " (earlier jobs)";
    if (job.is_service()) services_.insert(job.id);
    if (job.is_array()) open_array(job, false);
    if (job.task) {
      tasks_.at(job.task->array)[job.task->index] = job.id;
      job.rank = live_.at(job.task->array).rank.value_or(0) + job.task->index;
    }
    if (job.deferred) {
      defer(job);
    } else if (!job.is_service() && !job.is_array()) {
      take_over(job, attempts);
    }
  }
  site_->folder->remove_attempts_except(attempts);
  enclosures_.sweep();
}

void Jobs::take_over(JobRecord& job, std::set<std::string>& attempts) {
  if (job.restarts.not_before) {
    rest(job);
    return;
  }
  const JobRequest request = request_of(job);
  const Time now = site_->now();
  if (!job.holds_resources()) {
    // Even if it no longer fits at all: a GPU, label or disk space may be back at the next start.
    site_->scheduler.submit(request, now, job.past);
    timekeeper_.revise(job);
    return;
  }
  const Attempt attempt = shepherds_.attempt(job);
  attempts.insert(attempt.folder());
  // The time for which no server was there to see that it had ended is not run time.
  if (const std::optional<Exit> exit = attempt.exit(); exit && exit->lasted) {
    job.since = std::max(job.since, now - *exit->lasted);
  } else if (job.boot != boot_id()) {
    job.since = now - std::max(site_->last_heard - job.since, {});
  }
  site_->scheduler.adopt(request, placement_of(job.grants, job.spec, site_->inventory), job.since,
                         now, job.past);
  timekeeper_.watch(job);
  timekeeper_.revise(job);
  if (job.state == JobState::stopping) site_->scheduler.stopping(job.id, now);
  enclosures_.adopt(job);
}

void Jobs::reconnect() {
  for (const JobId id : services_) {
    if (!live_.at(id).is_ending()) open_port(live_.at(id), {});
  }
  // A job may end here, and the end of a crew may end others.
  for (JobId id = 0; live_.upper_bound(id) != live_.end();) {
    JobRecord& job = live_.upper_bound(id)->second;
    id = job.id;
    if (job.is_service() || (!job.holds_resources() && !job.submitter.client)) continue;
    if (!shepherds_.watch(job)) {
      on_shepherd_gone(job.id);
    } else if (job.state == JobState::stopping) {
      pass_on_halt(job);
    } else if (job.holds_resources() && !job.enclosure.built) {
      launch(job, "the server stopped while it made the job's GPUs ready");
    } else if (job.holds_resources()) {
      pass_on_limit(job);  // the last server may have stopped between the commit and this
    }
  }
}

JobRequest Jobs::request_of(const JobRecord& job) const {
  // Its `max_wait` counts only from its release, but its deadline from its submission.
  JobRequest request = job.is_crew() ? crew_request(job)
                                     : site_->compiler.request(
                                           job.id, job.spec, job.released.value_or(job.submitted));
  if (request.terms.deadline) request.terms.deadline = job.deadline(site_->logbook.since_1970({}));
  request.rank = job.rank;
  request.queue = scheduled_queue(job);
  return request;
}

std::string Jobs::scheduled_queue(const JobRecord& job) const {
  const auto found = stand_in_queues_.find(public_id(job.id));
  return found == stand_in_queues_.end() ? job.spec.queue : found->second;
}

}  // namespace allot
