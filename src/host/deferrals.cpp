// How `Jobs` keeps a job from the scheduler until its `after` and `not_before` allow.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/jobs.hpp"
#include "spec/instants.hpp"

namespace allot {
namespace {

// One job's end may let thousands go, and requests must be answered in between.
constexpr JobId most_in_a_pass = 200;

JobRef ref_of(const Dependency& dependency) {
  return JobRef::parse(dependency.job).value_or(JobRef{});
}

Time earliest_start(const JobRecord& job, const Logbook& logbook) {
  return job.spec.not_before.value_or(Deadline{}).at(job.submitted, logbook.since_1970({}));
}

}  // namespace

void Jobs::enter(JobRecord& job) {
  if (std::exchange(job.deferred, false)) {
    if (!job.released) job.released = site_->now();
    site_->logbook.save(job);
  }
  if (job.is_service()) {
    meet_demand(job);
  } else if (job.is_array()) {
    due_.emplace(Time{}, job.id);
  } else {
    site_->scheduler.submit(request_of(job), site_->now(), job.past);
    timekeeper_.revise(job);
  }
}

void Jobs::defer(JobRecord& job) {
  job.deferred = true;
  if (!job.rank) job.rank = site_->scheduler.take_ranks(1);
  for (const Dependency& other : job.awaits) dependents_.emplace(ref_of(other).id, job.id);
  due_.emplace(Time{}, job.task ? job.task->array : job.id);
}

void Jobs::forget_deferral(const JobRecord& job) {
  if (!job.deferred) return;
  for (const Dependency& other : job.spec.after) dependents_.erase({ref_of(other).id, job.id});
  due_.erase({earliest_start(job, site_->logbook), job.id});
}

void Jobs::stir(const JobRecord& job) {
  const auto wake_dependents = [this](JobId on) {
    for (auto next = dependents_.lower_bound({on, 0});
         next != dependents_.end() && next->first == on; ++next)
      due_.emplace(Time{}, next->second);
  };
  wake_dependents(job.id);
  if (!job.task) return;
  wake_dependents(job.task->array);
  due_.emplace(Time{}, job.task->array);
}

void Jobs::tend_deferred() {
  const JobId made = last_id_;
  for (JobId looked = 0; next_deferred() <= site_->now(); ++looked) {
    if (looked + last_id_ - made >= most_in_a_pass) return;
    const auto found = live_.find(due_.extract(due_.begin()).value().second);
    if (found == live_.end()) continue;
    JobRecord& job = found->second;
    if (job.is_array()) follow_tasks(job);
    if (job.deferred) {
      reconsider(job);
    } else if (job.is_array()) {
      feed(job);
    }
  }
}

void Jobs::reconsider(JobRecord& job) {
  std::string missed;
  const std::size_t met = std::erase_if(job.awaits, [&](const Dependency& dependency) {
    const JobRef ref = ref_of(dependency);
    // A live job is not copied: an array's dependents are looked at for each of its tasks.
    const auto live = ref.index ? live_.end() : live_.find(ref.id);
    const std::optional<JobRecord> stored = live == live_.end() ? find(ref) : std::nullopt;
    const JobRecord* other = live == live_.end() ? nullptr : &live->second;
    if (stored) other = &*stored;
    if (other == nullptr) {
      missed = "it was to come after job " + dependency.job + ", whose record has been pruned";
      return false;
    }
    const Dependency::Verdict verdict = dependency.judge(other->standing());
    if (verdict == Dependency::Verdict::impossible) missed = dependency.missed(other->label());
    return verdict == Dependency::Verdict::met;
  });
  const Time earliest = earliest_start(job, site_->logbook);
  if (!missed.empty()) {
    const Ending never{JobState::cancelled, "dependency", missed};
    if (job.is_array() && job.is_under_way()) {
      cancel_waiting_tasks(job.id, scheduler_actor);
    } else if (job.is_array()) {
      stop_array(job, never, scheduler_actor);
    } else {
      end(job, never, scheduler_actor);
    }
  } else if (job.awaits.empty() && earliest <= site_->now()) {
    forget_deferral(job);
    enter(job);
  } else {
    if (job.awaits.empty()) due_.emplace(earliest, job.id);
    if (met > 0) site_->logbook.save(job);
  }
}

std::string Jobs::why_deferred(const JobRecord& job) const {
  if (job.task) {
    const JobRecord& array = live_.at(job.task->array);
    if (array.deferred) return why_deferred(array);
    return fmt::format(
        "earlier tasks of {} go first{}", array.label(),
        array.spec.max_parallel > 0 ? fmt::format(", {} at a time", array.spec.max_parallel) : "");
  }
  if (job.awaits.empty()) {
    return "it may not start before " +
           format_local_time(site_->logbook.since_1970(earliest_start(job, site_->logbook)));
  }
  const Dependency& first = job.awaits.front();
  const std::optional<JobRecord> other = find(ref_of(first));
  return fmt::format(
      "it waits for {}{}", first.awaited(other ? other->label() : "job " + first.job),
      job.awaits.size() > 1 ? fmt::format(", and for {} more", job.awaits.size() - 1) : "");
}

}  // namespace allot
