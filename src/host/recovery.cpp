// How `Jobs` takes over from the last server that used the state folder.

#include "host/jobs.hpp"

namespace allot {

void Jobs::recover() {
  std::set<std::string> attempts;
  for (const std::string& stored : site_->logbook.store().jobs(true, 0, -1)) {
    JobRecord read = parse_record(stored);
    JobRecord& job = live_[read.id] = std::move(read);
    if (!job.is_crew() && site_->settings.has_children(job.spec.queue))
      stand_in_queues_[job.id] = job.spec.queue + " (earlier jobs)";
    if (job.is_service()) {
      services_.insert(job.id);
    } else {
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
  if (const std::optional<Exit> exit = attempt.exit(); exit && exit->lasted)
    job.since = std::max(job.since, now - *exit->lasted);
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
    }
  }
}

JobRequest Jobs::request_of(const JobRecord& job) const {
  JobRequest request =
      job.is_crew() ? crew_request(job) : site_->compiler.request(job.id, job.spec, job.submitted);
  request.queue = scheduled_queue(job);
  return request;
}

std::string Jobs::scheduled_queue(const JobRecord& job) const {
  const auto found = stand_in_queues_.find(public_id(job.id));
  return found == stand_in_queues_.end() ? job.spec.queue : found->second;
}

}  // namespace allot
