#include "core/rehearsal.hpp"

#include <algorithm>

namespace allot {
namespace {

constexpr int most_decisions_at_once = 64;
constexpr int most_decisions = 2000;
// With no end in sight, holds lapse and begin again for ever.
constexpr Millis horizon{std::int64_t{365} * 86'400'000};
// Hours come round every week.
constexpr Millis horizon_of_hours{std::int64_t{15} * 86'400'000};

Millis horizon_of(const State& state) {
  const bool only_hours = state.has_hours && state.reservations.empty() && state.pledges.empty() &&
                          state.timers.pending(Alarm::max_wait).empty();
  return only_hours ? horizon_of_hours : horizon;
}

// Nothing renews them in a rehearsal, and their going stale would seem to free power.
void freeze_readings(Scheduler& scheduler, Time now) {
  PowerNews news = scheduler.state().grid.heard();
  news.limits.clear();
  const auto keep = [](auto& readings) {
    for (auto& [of, reading] : readings) {
      if (reading) reading->until = end_of_time;
    }
  };
  keep(news.gpus);
  keep(news.meters);
  scheduler.hear(news, now);
}

}  // namespace

Rehearsal::Rehearsal(Scheduler scheduler, JobId job, Time now, std::set<JobId> ending)
    : scheduler_(std::move(scheduler)),
      job_(job),
      now_(now),
      wake_at_(now),
      ending_(std::move(ending)) {
  if (scheduler_.state().grid.any()) freeze_readings(scheduler_, now);
  for (const JobId leaving : scheduler_.state().departing) {
    if (!scheduler_.state().job(leaving).drafted) expect_exit(leaving, std::nullopt);
  }
}

void Rehearsal::propose(const JobRequest& request) {
  if (scheduler_.state().jobs.contains(job_)) {
    scheduler_.amend(request, now_);
  } else {
    scheduler_.submit(request, now_);
  }
  wake_at_ = now_;
}

void Rehearsal::settle() {
  for (int count = 0; count < most_decisions_at_once && wake_at_ <= now_ && !is_over(); ++count)
    decide();
}

Rehearsal::End Rehearsal::play() {
  const Time began = now_;
  for (int count = 0; count < most_decisions && !is_over(); ++count) {
    const Time next = std::min(wake_at_, exits_.empty() ? end_of_time : exits_.begin()->first);
    const bool ends_are_known =
        !exits_.empty() || !scheduler_.state().timers.pending(Alarm::time_limit).empty();
    if (next == end_of_time || (!ends_are_known && next > began + horizon_of(scheduler_.state())))
      return End::stalls;
    now_ = std::max(now_, next);
    take_exits();
    decide();
  }
  if (!is_over()) return End::too_far;
  return gave_up_ ? End::gives_up : End::starts;
}

Stage Rehearsal::stage() const {
  const State& state = scheduler_.state();
  return state.jobs.contains(job_) ? state.job(job_).stage : Stage::waiting;
}

void Rehearsal::decide() {
  const Plan plan = scheduler_.decide(now_);
  wake_at_ = plan.wake_at.value_or(end_of_time);
  for (const JobId job : plan.over_time) {
    // It may have had no time left to start with, and must stay to be asked about.
    if (job != job_) scheduler_.end(job, now_);
  }
  for (const Plan::Resize& resize : plan.resizes) expect_exit(resize.job, resize.cause);
  for (const Plan::Eviction& eviction : plan.evictions) expect_exit(eviction.job, eviction.cause);
  for (const JobId job : plan.rejections) {
    gave_up_ |= job == job_;
    if (job != job_) scheduler_.end(job, now_);
  }
}

void Rehearsal::expect_exit(JobId job, const std::optional<Plan::Cause>& cause) {
  const Job& leaving = scheduler_.state().job(job);
  const bool sized = leaving.steered && leaving.stage == Stage::resizing;
  exits_.emplace(now_ + (sized ? scheduler_.state().course(job).resize_delay : leaving.stop_grace),
                 job);
  if (cause && cause->is_for_a_job() && cause->beneficiary == job_)
    takings_.push_back({job, cause->rule});
}

void Rehearsal::take_exits() {
  const State& state = scheduler_.state();
  while (!exits_.empty() && exits_.begin()->first <= now_) {
    const JobId id = exits_.extract(exits_.begin()).value().second;
    if (!state.departing.contains(id)) continue;
    if (ending_.contains(id) || state.job(id).ends_by(now_) <= now_) {
      scheduler_.end(id, now_);
    } else if (state.job(id).stage == Stage::resizing) {
      scheduler_.resized(id, now_);
    } else {
      scheduler_.stopped(id, now_);
    }
  }
}

}  // namespace allot
