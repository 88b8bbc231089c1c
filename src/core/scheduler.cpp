#include "core/scheduler.hpp"

#include <algorithm>
#include <stdexcept>

namespace allot {
namespace {

constexpr int placements_per_decision = 256;
constexpr Millis first_pause{1000};
constexpr int most_pause_doublings = 6;

std::vector<JobId> take_due(std::set<std::pair<Time, JobId>>& timers, Time now) {
  std::vector<JobId> due;
  while (!timers.empty() && timers.begin()->first <= now) {
    due.push_back(timers.begin()->second);
    timers.erase(timers.begin());
  }
  return due;
}

}  // namespace

Scheduler::Scheduler(const Cluster& cluster, std::unique_ptr<Policy> policy, Millis half_life)
    : shapes_(cluster),
      policy_(std::move(policy)),
      ledger_(cluster),
      idle_(cluster),
      placer_(ledger_, *policy_),
      checker_(cluster),
      shares_(cluster.offered_gpus(), half_life) {}

std::optional<Refusal> Scheduler::never_fits(const Shape& shape) const {
  const Fit fit(ledger_.cluster(), shape);
  if (fits(idle_, fit)) return std::nullopt;
  return explain_refusal(idle_, idle_, fit);
}

void Scheduler::submit(const JobRequest& request) {
  Job& job = enter(request);
  policy_->observe(job.ticket.shape, shapes_[job.ticket.shape]);
  begin_waiting(job);
  backlog_.add(job.ticket);
}

void Scheduler::adopt(const JobRequest& request, const Placement& placement, Time started,
                      Time now) {
  begin_running(enter(request), placement, started, now);
}

void Scheduler::end(JobId job, Time now) {
  Job& ended = jobs_.at(job);
  if (ended.stage == Stage::running) {
    stop_running(ended, now);
  } else {
    stop_waiting(ended);
  }
  jobs_.erase(job);
}

void Scheduler::start_failed(JobId job, Time now) {
  Job& failed = jobs_.at(job);
  stop_running(failed, now);
  begin_waiting(failed);
  failed.stage = Stage::pausing;
  failed.stage_ends =
      now + first_pause * (1 << std::min(failed.failed_starts++, most_pause_doublings));
  pauses_.emplace(failed.stage_ends, job);
}

Plan Scheduler::decide(Time now) {
  // Jobs past their limit come alone and first: a driver that can end them at once then has their
  // resources in the same decision as everything else that is free at this instant.
  Plan plan{.over_time = take_due(time_limits_, now), .wake_at = now};
  if (!plan.over_time.empty()) return plan;

  wake(now);
  if (!start_what_fits(now, plan)) return plan;
  for (const JobId job : take_due(max_waits_, now)) {
    plan.rejections.push_back({job, shape_of(job)});
    end(job, now);
  }
  plan.wake_at = next_timer();
  return plan;
}

std::optional<Refusal> Scheduler::explain(ShapeId shape) const {
  if (fits(ledger_, shapes_[shape])) return std::nullopt;
  return explain_refusal(ledger_, idle_, shapes_[shape]);
}

Scheduler::Job& Scheduler::enter(const JobRequest& request) {
  const ShapeId shape = shapes_.intern(request.shape);
  Job& job = jobs_[request.id];
  job.ticket = {request.id, shares_.queue(request.queue), shape, request.priority, arrivals_++};
  job.demand = shapes_[shape].demand() * request.shape.replicas;
  if (request.max_wait) job.give_up_at = request.submitted + *request.max_wait;
  job.time_limit = request.time_limit;
  return job;
}

void Scheduler::begin_waiting(Job& job) {
  job.stage = Stage::waiting;
  shares_.add_demand(job.ticket.queue, job.demand);
  if (job.give_up_at) max_waits_.emplace(*job.give_up_at, job.ticket.job);
}

void Scheduler::stop_waiting(Job& job) {
  if (job.stage == Stage::pausing) {
    pauses_.erase({job.stage_ends, job.ticket.job});
  } else {
    backlog_.remove(job.ticket);
  }
  shares_.add_demand(job.ticket.queue, job.demand * -1);
  if (job.give_up_at) max_waits_.erase({*job.give_up_at, job.ticket.job});
}

void Scheduler::begin_running(Job& job, const Placement& placement, Time started, Time now) {
  job.stage = Stage::running;
  checker_.hold(job.ticket.job, placement);
  for (const Replica& replica : placement) ledger_.take(job.ticket.job, replica);
  const MilliGpus gpus = gpus_of(ledger_.cluster(), placement);
  shares_.add_demand(job.ticket.queue, gpus);
  shares_.add_use(job.ticket.queue, gpus, now);
  if (job.time_limit) {
    job.stage_ends = started + *job.time_limit;
    time_limits_.emplace(job.stage_ends, job.ticket.job);
  }
}

void Scheduler::stop_running(Job& job, Time now) {
  const Placement& placement = ledger_.placement(job.ticket.job);
  const MilliGpus gpus = gpus_of(ledger_.cluster(), placement);
  for (const Replica& replica : placement) freed_.insert(replica.node);
  shares_.add_demand(job.ticket.queue, gpus * -1);
  shares_.add_use(job.ticket.queue, gpus * -1, now);
  ledger_.release(job.ticket.job);
  checker_.release(job.ticket.job);
  policy_->observe_departure();
  time_limits_.erase({job.stage_ends, job.ticket.job});
}

void Scheduler::wake(Time now) {
  for (const JobId job : take_due(pauses_, now)) {
    jobs_.at(job).stage = Stage::waiting;
    backlog_.add(jobs_.at(job).ticket);
  }
  if (freed_.empty()) return;
  // A refused shape can only have been helped by a node that gained room and now takes a replica.
  backlog_.wake_if([&](ShapeId shape) {
    const Fit& fit = shapes_[shape];
    return std::ranges::any_of(
        freed_, [&](NodeId node) { return fit.slots(ledger_.room(node)) > 0 && fit.allows(node); });
  });
  freed_.clear();
}

Ticket Scheduler::next_in_order(Time now) {
  Ticket best;
  std::optional<std::pair<Shares::Standing, std::int64_t>> best_order;
  for (const auto& [queue, candidates] : backlog_.candidates()) {
    const Ticket& first = *candidates.begin();
    const std::pair order(shares_.standing(queue, jobs_.at(first.job).demand, now), first.arrival);
    if (!best_order || order < *best_order) {
      best = first;
      best_order = order;
    }
  }
  return best;
}

// Returns whether it got through all candidates.
bool Scheduler::start_what_fits(Time now, Plan& plan) {
  for (int step = 0; !backlog_.candidates().empty(); ++step) {
    if (step == placements_per_decision) return false;
    const Ticket ticket = next_in_order(now);
    const Fit& fit = shapes_[ticket.shape];
    std::optional<Placement> placement = placer_.place(ticket.job, fit);
    if (!placement) {
      backlog_.put_to_sleep(ticket.shape);
      continue;
    }
    if (const auto fault = checker_.fault(ticket.job, fit.shape(), *placement)) {
      throw std::logic_error("the checker refused to start job " + std::to_string(ticket.job) +
                             ": " + *fault);
    }
    Job& job = jobs_.at(ticket.job);
    stop_waiting(job);
    begin_running(job, *placement, now, now);
    plan.starts.push_back({ticket.job, std::move(*placement)});
  }
  return true;
}

std::optional<Time> Scheduler::next_timer() const {
  std::optional<Time> next;
  for (const Timers* timers : {&pauses_, &time_limits_, &max_waits_}) {
    if (!timers->empty() && (!next || timers->begin()->first < *next))
      next = timers->begin()->first;
  }
  return next;
}

}  // namespace allot
