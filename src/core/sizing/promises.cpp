// How the scheduler follows estimates, and makes and keeps promises.

#include <algorithm>
#include <deque>
#include <utility>

#include "core/holding.hpp"
#include "core/scheduler.hpp"
#include "core/sizing/footing.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"

namespace allot {
namespace {

using Standing = Course::Standing;

// In one decision, besides each job's first: a queue's failures, and searches for a later place.
constexpr int most_failures = 16;
constexpr int most_pledges_sought_again = 4;
// A job that others keep taking its draft from gives up, so that the decision ends.
constexpr int most_footings = 3;

// The jobs that could be on time and have no promise in hand, or only a pledge, by queue.
std::map<QueueId, std::deque<JobId>> hopefuls(const State& state) {
  std::map<QueueId, std::deque<JobId>> queues;
  for (const JobId id : state.dated) {
    const Job& job = state.job(id);
    if (state.course(id).may_be_on_time() && (!job.promised || job.size == 0) &&
        job.stage != Stage::pausing && job.stage != Stage::leaving)
      queues[job.queue].push_back(id);
  }
  for (auto& [queue, ids] : queues) {
    std::ranges::sort(ids, [&](JobId one, JobId other) {
      return is_more_urgent(state, state.job(one), state.job(other));
    });
  }
  return queues;
}

// For a job that has a promise and no place for it, as after a restart. Others must not go first.
std::optional<Pledge> renewed_pledge(const State& state, Placer& placer, const Job& job) {
  const Course& course = state.course(job.id);
  if (course.standing != Standing::promised || job.promised || job.stage != Stage::waiting)
    return std::nullopt;
  return find_pledge(state, placer, job, course.deadline);
}

bool is_partly_firm(const Job& job, const Course& course) {
  return job.promised && job.size > 0 && course.pliable;
}

}  // namespace

void Scheduler::enrol(Job& job, const JobRequest& request, const Past& past) {
  const Terms& terms = request.terms;
  if (terms.sizes.empty() && !terms.estimate && !terms.deadline) return;
  const Course& course =
      state_.courses.insert_or_assign(job.id, make_course(state_, request, past)).first->second;
  job.steered = !job.form->elastic() && (!terms.sizes.empty() || terms.deadline);
  steering_due_ = true;
  if (job.steered) state_.set_size(job, course.size);
}

void Scheduler::revise(JobId id, Millis left, const std::vector<double>& speeds, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  if (!state_.courses.contains(id) || job.form->elastic()) return;
  Course& course = state_.course(id);
  leave_stage(job);
  course.work = course.progress.done(now) + left.real();
  for (std::size_t size = 0; size < std::min(speeds.size(), course.sizes.size()); ++size)
    course.sizes[size].speed = speeds[size];
  course.progress.correct(now, course.sizes[course.had].speed);
  course.overran = course.late = false;
  course.risk = Risk::estimate;
  if (state_.pledges.contains(id)) lose_protection(job, Risk::estimate);
  resume_stage(job);
  steering_due_ = true;
}

std::optional<Time> Scheduler::earliest_promise(JobId id, Time now) const {
  Scheduler copy = *this;
  copy.state_.now = now;
  return allot::earliest_promise(copy.state_, copy.placer_, copy.state_.job(id));
}

// Its owner is told of the risk only if no other way to keep the promise is found at once.
// REQUIRES: it is between two stages.
void Scheduler::lose_protection(Job& job, Risk risk) {
  if (!std::exchange(job.promised, false)) return;
  Course& course = state_.course(job.id);
  course.risk = risk;
  job.preemptible = course.preemptible;
  job.guaranteed.reset();
  state_.pledges.erase(job.id);
  state_.timers.set(job, Alarm::pledge, std::nullopt);
  state_.changes.everything = steering_due_ = true;
}

void Scheduler::promise(Job& job, Plan& plan) {
  Course& course = state_.course(job.id);
  if (std::exchange(course.standing, Standing::promised) != Standing::promised)
    plan.notices.push_back({job.id});
  course.risk = Risk::delay;
  job.promised = true;
  job.preemptible = false;
}

// Works out anew what the job needs and what it counts for.
void Scheduler::review_course(Job& job) {
  Course& course = state_.course(job.id);
  if (job.stage == Stage::leaving) return;
  const std::optional<std::size_t> floor = course.late ? std::nullopt : deadline_floor(state_, job);
  const auto pledge = state_.pledges.find(job.id);
  const bool slips = job.promised && job.size > 0 &&
                     expected_finish(state_, job) > course.deadline.value_or(end_of_time);
  const bool broken = pledge != state_.pledges.end() && !is_intact(state_, job, pledge->second);
  // A change that is under way may yet be quicker than was allowed for.
  const bool late = course.deadline && course.is_timed() && !floor &&
                    (job.size == 0 || job.stage == Stage::running);
  const Time target = slips ? end_of_time : target_of(state_, job);
  const std::size_t need =
      target == end_of_time
          ? std::min(course.size, least_thrifty(course))
          : std::min(course.size, floor_for(state_, job, target).value_or(course.size));
  const std::size_t wanted = floor.value_or(state_.rules.saving ? need : course.sizes.size() - 1);
  const GpuUnits demand = course.sizes[wanted].gpus();
  if (!slips && !broken && late == course.late && need == course.need && demand == job.demand &&
      is_partly_firm(job, course) == job.guaranteed.has_value())
    return;
  leave_stage(job);
  if (slips || broken) lose_protection(job, broken ? Risk::hardware : course.risk);
  course.late |= late;
  course.need = need;
  job.demand = demand;
  job.guaranteed.reset();
  if (is_partly_firm(job, course))
    job.guaranteed = charge_on(*course.sizes[need].form, job.account.planned.model);
  resume_stage(job);
}

void Scheduler::review_courses() {
  state_.resize_lead = {};
  for (const JobId id : state_.sized) {
    const Course& course = state_.course(id);
    if (course.pliable) state_.resize_lead = std::max(state_.resize_lead, course.resize_delay);
  }
  std::set<JobId> due = state_.dated;
  due.insert(state_.sized.begin(), state_.sized.end());
  for (const JobId id : due) review_course(state_.job(id));
}

void Scheduler::redeem_pledges(Plan& plan) {
  for (const JobId id : take_due(Alarm::pledge)) {
    Job& job = state_.job(id);
    steering_due_ = true;
    const std::optional<Sketch> sketch = redeem(state_, job, state_.pledges.at(id));
    if (sketch) {
      take_footing(job, {action_of(*sketch, id, Rule::deadline), 0, {}, lead_of(*sketch), true},
                   plan);
      continue;
    }
    leave_stage(job);
    lose_protection(job, Risk::displaced);
    resume_stage(job);
  }
}

void Scheduler::take_footing(Job& job, Footing footing, Plan& plan) {
  if (footing.claim) {
    leave_stage(job);
    lose_protection(job, Risk::displaced);
    resume_stage(job);
    claim(std::move(*footing.claim), footing.lead, plan);
    if (footing.hopeful) state_.course(job.id).due_by = state_.now;
    state_.course(job.id).hopeful = footing.hopeful;
  }
  if (footing.promised) {
    leave_stage(job);
    promise(job, plan);
    state_.course(job.id).leave_by = next_pledge(state_, job, expected_finish(state_, job));
    resume_stage(job);
    for (Hold& hold : state_.holds.all) hold.unsettled |= hold.let_on.erase(job.id) > 0;
    // What it keeps from pledges, holds and reservations has changed.
    state_.touch(state_.ledger.planned(job.id));
  }
  review_course(job);
}

// A pledged place that is free early is taken early, whatever has come to be held there since.
bool Scheduler::redeem_early(Job& job, Plan& plan) {
  const auto pledge = state_.pledges.find(job.id);
  if (pledge == state_.pledges.end() || !Sketch(state_).has_room(pledge->second.place))
    return false;
  const std::optional<Sketch> sketch = redeem(state_, job, pledge->second);
  // One who holds room in the queues cannot use it before the pledge anyway.
  const std::optional<Barrier> barred = planned_barrier(state_, job, pledge->second.charge);
  if (!sketch || sketch->changes().size() > 1 || (barred && !barred->holder) ||
      !leaves_pledges(state_, job, pledge->second.place, pledge->second.until))
    return false;
  const Millis lead = lead_of(*sketch);
  if (state_.now + lead > pledge->second.from) return false;
  take_footing(job, {action_of(*sketch, job.id, Rule::deadline), 0, {}, lead, true}, plan);
  return true;
}

// The queue that has the least goes next. Returns whether any job got a place.
bool Scheduler::serve_deadlines(Turn turn, Plan& plan) {
  std::map<QueueId, std::deque<JobId>> queues = hopefuls(state_);
  std::map<QueueId, int> failures;
  bool moved = false;
  const auto standing = [&](const auto& entry) {
    const Job& first = state_.job(entry.second.front());
    const bool owed = state_.course(first.id).standing == Standing::promised;
    return std::tuple(!owed, owed && first.size == 0,
                      state_.shares.standing(entry.first, {}, state_.now));
  };
  while (!queues.empty() && plan.evictions.empty()) {
    const auto next = std::ranges::min_element(queues, {}, standing);
    Job& job = state_.job(next->second.front());
    next->second.pop_front();
    if (next->second.empty()) queues.erase(next);
    if (failures[job.queue] >= most_failures && job.size == 0 && state_.course(job.id).judged)
      continue;
    if (footings_.contains(job.id) && footings_[job.id] == most_footings) continue;
    if (std::optional<Pledge> pledge = renewed_pledge(state_, placer_, job)) {
      // It may start sooner once the other promises have their places too.
      keep_pledge(job, std::move(*pledge), plan);
      queues[job.queue].push_back(job.id);
    } else if (std::optional<Footing> footing = find_footing(state_, placer_, job, turn)) {
      if (footing->claim) ++footings_[job.id];
      moved |= footing->claim.has_value();
      take_footing(job, std::move(*footing), plan);
    } else if (turn == Turn::after_others && redeem_early(job, plan)) {
      moved = true;
    } else if (job.size == 0) {
      ++failures[job.queue];
    }
  }
  return moved;
}

void Scheduler::make_pledges(Plan& plan) {
  for (const auto& [queue, ids] : hopefuls(state_)) {
    int sought_again = 0;
    for (const JobId id : ids) {
      Job& job = state_.job(id);
      Course& course = state_.course(id);
      if (job.stage != Stage::waiting || job.promised) continue;
      if (std::exchange(course.judged, true) && course.standing != Standing::promised &&
          ++sought_again > most_pledges_sought_again)
        continue;
      std::optional<Pledge> pledge = find_pledge(state_, placer_, job, course.deadline);
      if (pledge) keep_pledge(job, std::move(*pledge), plan);
    }
  }
}

void Scheduler::keep_pledge(Job& job, Pledge pledge, Plan& plan) {
  leave_stage(job);
  release(state_, job);
  promise(job, plan);
  state_.timers.set(job, Alarm::pledge, pledge.from);
  state_.pledges.insert_or_assign(job.id, std::move(pledge));
  resume_stage(job);
}

void Scheduler::tell_of_risks(Plan& plan) {
  for (const JobId id : std::set(state_.dated)) {
    Job& job = state_.job(id);
    Course& course = state_.course(id);
    if (course.standing != Standing::promised || job.promised || job.stage == Stage::leaving)
      continue;
    leave_stage(job);
    course.standing = Standing::at_risk;
    resume_stage(job);
    plan.notices.push_back({id, course.risk});
  }
}

}  // namespace allot
