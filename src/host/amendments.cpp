// How `Jobs` gives a job the keys that `allot update` has changed.

#include <nlohmann/json.hpp>

#include "host/jobs.hpp"

namespace allot {
namespace {

bool has(const std::vector<std::string>& keys, const char* key) {
  return std::ranges::count(keys, key) > 0;
}

// A task keeps its own updates to other keys, unless they might not suit the array's new ones.
JobSpec with_changes(const JobSpec& own, JobSpec fresh, const std::vector<std::string>& changed) {
  for (const char* key : {"queue", "gpus", "gpu_memory", "mig", "replicas", "min_replicas"}) {
    if (has(changed, key)) return fresh;
  }
  Json keys = job_to_json(own);
  for (const std::string& key : changed) keys[key] = find_job_key(key)->write(fresh);
  JobSpec merged = read_job(to_value(keys), {}, Driver::server);
  merged.env = own.env;
  merged.user = own.user;
  return merged;
}

}  // namespace

// The scheduler forgets a waiting job until it is entered again, at the same place by age.
void Jobs::set_aside(JobRecord& job) {
  if (!job.is_in_line()) return;
  job.rank = site_->scheduler.state().job(job.id).arrival;
  note_past(job);
  site_->scheduler.set_aside(job.id, site_->now());
}

void Jobs::amend(JobId id, JobSpec spec, const std::vector<std::string>& changed,
                 const std::string& actor) {
  JobRecord& job = live_.at(id);
  const bool was_in_line = job.is_in_line();
  set_aside(job);
  forget_deferral(job);
  job.spec = std::move(spec);
  Json fields = Json::object();
  for (const std::string& key : changed) {
    if (!job.sources.empty()) job.sources[key] = "an update by " + actor;
    fields[key] = find_job_key(key)->write(job.spec);
  }
  if (has(changed, "queue")) stand_in_queues_.erase(id);
  if (has(changed, "after")) job.awaits = job.spec.after;
  if (job.deferred || has(changed, "after") || has(changed, "not_before")) {
    job.released.reset();
    defer(job);
  } else if (was_in_line) {
    enter(job);
  }
  if (job.is_array()) amend_tasks(job, changed);
  if (job.holds_resources() && has(changed, "time_limit")) {
    site_->scheduler.set_time_limit(id, job.spec.time_limit, site_->now());
    site_->logbook.after_commit([this, id, tag = job.tag] {
      if (const JobRecord* same = running(id, tag)) pass_on_limit(*same);
    });
  }
  record("update", job, actor, {{"changes", fields}});
}

// Those that have never started are deferred again, for `feed` to let go by the new keys.
void Jobs::amend_tasks(JobRecord& array, const std::vector<std::string>& changed) {
  for (const auto& [index, id] : tasks_.at(array.id)) {
    JobRecord& task = live_.at(id);
    if (task.started) continue;
    set_aside(task);
    task.spec = with_changes(task.spec, array_task(array.spec, index), changed);
    task.sources = array.sources;
    if (has(changed, "queue")) stand_in_queues_.erase(id);
    task.past.promised = false;
    defer(task);
    site_->logbook.save(task);
  }
  due_.emplace(Time{}, array.id);
}

void Jobs::pass_on_limit(const JobRecord& job) const {
  if (job.hears_limit && !job.is_crew()) shepherds_.tell_limit(job);
}

}  // namespace allot
