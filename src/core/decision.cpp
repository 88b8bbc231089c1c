// What the scheduler decides. scheduler.cpp follows a job from stage to stage.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/access.hpp"
#include "core/clearing.hpp"
#include "core/holding.hpp"
#include "core/reservations.hpp"
#include "core/scheduler.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"
#include "core/starter.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

bool needs_an_answer(const Plan& plan) { return !plan.evictions.empty() || !plan.resizes.empty(); }

// Whether an adopted job has some of the replica's place, or a filter or the time has turned
// against it.
bool is_displaced(const State& state, const Job& job, const Replica& replica) {
  Stock without = state.ledger.planned_stock(replica.node);
  without.give(state.cluster(), replica);
  return !without.covers(state.cluster(), replica) ||
         !job.form->fits[replica.role].allows(replica.node) ||
         !ends_in_time(state, job, replica.node);
}

// Whether the place of a claim has been taken or reserved, or has gone out of service.
bool is_lost(const State& state, const Job& job) {
  const auto displaced = [&](const Replica& replica) { return is_displaced(state, job, replica); };
  if (std::ranges::any_of(state.ledger.planned(job.id), displaced)) return true;
  if (state.ledger.impaired().empty() && state.reservations.empty()) return false;
  const Access access(state, job, Access::Manner::passing);
  return std::ranges::any_of(state.ledger.planned(job.id), [&](const Replica& replica) {
    const GpuSet closed =
        state.ledger.out_of_service(replica.node) | access.reserved_on(replica.node);
    return !state.ledger.open(replica.node) || uses_any(replica, closed);
  });
}

// A claim waits for power that others are about to give back, and for no other.
enum class Powered { now, soon, no };

Powered power_for(const State& state, const Job& job) {
  if (!state.grid.any()) return Powered::now;
  const Placement& claim = state.ledger.planned(job.id);
  const Access access(state, job, Access::Manner::heedless);
  const auto suffices = [&](bool at_once) {
    Supply supply(state, access, at_once);
    supply.lift(job.id);
    return !supply.overload(claim);
  };
  if (suffices(true)) return Powered::now;
  return !state.departing.empty() && suffices(false) ? Powered::soon : Powered::no;
}

}  // namespace

Plan Scheduler::decide(Time now, int most_actions) {
  state_.now = now;
  state_.claims_changed_at.clear();
  // Jobs past their limit come alone and first: a driver that can end them at once then has their
  // resources in the same decision as everything else that is free at this instant.
  Plan plan{.over_time = take_due(Alarm::time_limit), .wake_at = now};
  for (const JobId id : plan.over_time) stopping(id, now);
  if (!plan.over_time.empty()) return plan;

  sound_alarms();
  follow_the_site(plan);
  if (!needs_an_answer(plan)) begin_steering(plan);
  if (needs_an_answer(plan) || !act_in_order(plan, most_actions)) return plan;
  if (steering_due_ && serve_deadlines(Turn::after_others, plan)) return plan;

  const Timers::Pending& patience = state_.timers.pending(Alarm::max_wait);
  if (patience.empty() || patience.begin()->first > now) grow(plan);
  if (needs_an_answer(plan)) return plan;
  if (std::exchange(steering_due_, false)) {
    end_steering(plan);
    if (needs_an_answer(plan) || state_.changes.urgent()) return plan;
  }
  plan.rejections = take_due(Alarm::max_wait);
  if (!plan.rejections.empty()) return plan;
  const Time next =
      std::min({state_.timers.next(), next_reservation_change(state_), picker_.next_turn(),
                next_hours_change(state_), state_.grid.next_expiry()});
  plan.wake_at = next == end_of_time ? std::nullopt : std::optional(next);
  return plan;
}

// What changes with time alone: hours, readings and reservations.
void Scheduler::follow_the_site(Plan& plan) {
  plan.shifts = follow_hours(state_);
  if (!plan.shifts.empty()) lift_restraints();
  if (state_.grid.expire(state_.ledger, state_.now)) hear({}, state_.now);
  for (const auto& [victim, node] : due_to_go_home(state_))
    evict(victim, static_cast<std::int64_t>(node), plan);
  review_reservations(state_);
  for (const auto& [id, reservation] : due_to_leave(state_))
    evict({id, Rule::reservation}, reservation, plan);
}

// Power that comes free on one node may be of use on any other.
void Scheduler::widen_changes() {
  const bool wanted = state_.grid.pinched() || (state_.grid.any() && !state_.holds.by_node.empty());
  state_.changes.everything |= wanted && state_.changes.urgent();
}

void Scheduler::begin_steering(Plan& plan) {
  if (state_.courses.empty()) return;
  redeem_pledges(plan);
  steering_due_ |= state_.changes.any();
  if (!steering_due_ || needs_an_answer(plan)) return;
  const std::vector<NodeId>& nodes = state_.changes.nodes;
  changed_for_sizes_.insert(nodes.begin(), nodes.end());
  review_courses();
  serve_deadlines(Turn::before_others, plan);
  // What sized jobs can give up changes with time, and no line follows that.
  state_.changes.everything |= !state_.sized.empty() && !backlog().forms().empty();
}

void Scheduler::end_steering(Plan& plan) {
  footings_.clear();
  settle_for_less(plan);
  review_courses();
  give_out_leftovers();
  const std::size_t told = plan.starts.size() + plan.notices.size();
  announce_drafts(plan);
  make_pledges(plan);
  tell_of_risks(plan);
  // Those who wait have seen only drafts, which can be neither evicted nor waited for.
  state_.changes.everything |=
      plan.starts.size() + plan.notices.size() > told && !backlog().forms().empty();
}

std::vector<JobId> Scheduler::take_due(Alarm alarm) {
  std::vector<JobId> due;
  const Timers::Pending& pending = state_.timers.pending(alarm);
  while (!pending.empty() && pending.begin()->first <= state_.now) {
    due.push_back(pending.begin()->second);
    state_.timers.set(state_.job(due.back()), alarm, std::nullopt);
  }
  return due;
}

void Scheduler::sound_alarms() {
  for (const Alarm alarm : {Alarm::pause, Alarm::hold_after, Alarm::min_runtime, Alarm::turn,
                            Alarm::hold_limit, Alarm::estimate}) {
    for (const JobId id : take_due(alarm)) {
      Job& job = state_.job(id);
      leave_stage(job);
      if (alarm == Alarm::pause) job.stage = Stage::waiting;
      if (alarm == Alarm::hold_limit) lapse(state_, job);
      if (alarm == Alarm::estimate) {
        state_.course(id).overran = true;
        lose_protection(job, Risk::estimate);
      }
      resume_stage(job);
      steering_due_ |= job.steered;
      if (job.evictable()) state_.touch(state_.ledger.planned(id));
    }
  }
}

// Returns whether it got through all who had something to do.
bool Scheduler::act_in_order(Plan& plan, int most_actions) {
  begin_round(plan);
  for (int actions = 0; actions < most_actions; ++actions) {
    std::optional<Action> action = picker_.next(state_, placer_);
    if (!action && !state_.changes.any()) reopen_stuck_holds(state_);
    if (!action && !state_.changes.any() && !picker_.wake_one()) return true;
    if (action) carry_out(std::move(*action), plan);
    if (needs_an_answer(plan)) return false;
    if (!action || state_.changes.urgent()) begin_round(plan);
  }
  return false;
}

void Scheduler::begin_round(Plan& plan) {
  widen_changes();
  settle_claims(plan);
  for (const JobId id : review_holds(state_)) {
    Job& job = state_.job(id);
    picker_.remove(state_, job);
    release(state_, job);
    picker_.add(state_, job);
  }
  widen_changes();
  if (state_.changes.everything) state_.grid.relax();
  may_grow_ |= state_.changes.urgent();
  picker_.begin_round(state_);
}

void Scheduler::carry_out(Action action, Plan& plan) {
  Job& job = state_.job(action.job);
  if (action.kind == Action::Kind::hold) {
    picker_.remove(state_, job);
    establish(state_, std::move(action.hold));
    picker_.add(state_, job);
  } else if (action.kind == Action::Kind::start && !job.steered) {
    start(job, std::move(action.placement), plan);
  } else {
    if (job.steered) action.size = state_.course(job.id).size;
    const bool timed = !state_.sized.empty() || job.steered;
    const Millis lead = timed ? lead_of(sketch_of(state_, action)) : Millis{};
    for (const auto& [change, rule] : shrink_instead(state_, action)) {
      redraw(change, lead, {{rule, job.id}});
      restrain(state_.job(change.job));
      steering_due_ = true;
    }
    claim(std::move(action), lead, plan);
  }
}

void Scheduler::claim(Action action, Millis lead, Plan& plan) {
  Job& job = state_.job(action.job);
  const bool is_new = job.size == 0 || !job.steered;
  leave_stage(job);
  if (is_new) job.from_hold = release(state_, job);
  // This is judged before its victims are gone.
  const std::set<JobId> outranked = outranked_by(state_, job);
  for (const Redraw& change : action.redraws) redraw(change, lead, {{Rule::spare, job.id}});
  for (const Victim& victim : action.victims) evict(victim, job.id, plan);
  if (!action.victims.empty() && job.restraint != Restraint::none)
    job.restraint = Restraint::no_evictions;
  if (is_new) let_on(state_, job, action.placement, outranked);
  state_.changes.loosened |= action.kind == Action::Kind::claim;
  steering_due_ |= job.steered || !action.redraws.empty();
  if (job.steered) {
    resume_stage(job);
    redraw({job.id, action.size, std::move(action.placement)}, lead, {});
  } else {
    begin_waiting(job, Stage::claiming, std::move(action.placement));
    doubtful_claims_.insert(job.id);
  }
}

void Scheduler::start(Job& job, Placement placement, Plan& plan) {
  check(job, placement);
  leave_stage(job);
  job.from_hold |= release(state_, job);
  if (job.stage != Stage::claiming || placement != state_.ledger.planned(job.id))
    let_on(state_, job, placement, outranked_by(state_, job));
  const bool claimed = job.stage == Stage::claiming;
  job.since = state_.now;
  if (state_.courses.contains(job.id)) {
    Course& course = state_.course(job.id);
    course.had = course.size;
    course.due_by = {};
    course.progress.start(state_.now, course.sizes[course.size].speed);
  }
  begin_running(job, placement);
  // Only now can a claimant be a victim or a guest. And with a victim in sight, others may claim
  // places that are merely emptying.
  const bool on_hold = std::ranges::any_of(
      placement, [&](const Replica& replica) { return state_.holds.on(replica.node) != nullptr; });
  const bool in_sight = job.evictable() && (claimed || !state_.ledger.emptying().empty()) &&
                        state_.cluster().nodes.size() <= small_cluster;
  if (in_sight || (claimed && on_hold)) state_.touch(placement);
  plan.starts.push_back({job.id, std::move(placement)});
}

void Scheduler::settle_claims(Plan& plan) {
  if (state_.claims.empty() || !state_.changes.urgent()) return;
  std::set<JobId> due = std::exchange(doubtful_claims_, {});
  if (state_.changes.everything) due = state_.claims;
  for (const NodeId node : state_.changes.nodes) {
    for (const Ledger::Seat& seat : state_.ledger.seats(node)) {
      if (state_.claims.contains(seat.job)) due.insert(seat.job);
    }
  }
  for (const JobId id : due) {
    if (state_.claims.contains(id) && !state_.job(id).drafted) settle_claim(state_.job(id), plan);
  }
}

void Scheduler::settle_claim(Job& job, Plan& plan) {
  // Only the need of a promised job is firm, and that has had its room since the promise.
  Job asking = job;
  asking.preemptible |= job.promised;
  const std::optional<Barrier> blocked = barrier(state_, asking, job.account.planned);
  const Powered power = power_for(state_, job);
  if ((blocked && !blocked->passing) || power == Powered::no || is_lost(state_, job)) {
    leave_stage(job);
    job.from_hold = false;
    begin_waiting(job, Stage::waiting);
    return;
  }
  const bool waits = blocked || power == Powered::soon;
  if (waits) doubtful_claims_.insert(job.id);
  if (waits || !state_.is_vacant(state_.ledger.planned(job.id))) return;
  Placement placement = state_.ledger.planned(job.id);
  if (job.form->elastic()) {
    Placement more = find_growth(state_, placer_, job);
    placement.insert(placement.end(), more.begin(), more.end());
  }
  start(job, std::move(placement), plan);
}

void Scheduler::evict(const Victim& victim, std::int64_t beneficiary, Plan& plan) {
  Job& job = state_.job(victim.job);
  const Plan::Cause cause{victim.rule, beneficiary};
  if (!job.has_resources()) {
    leave_stage(job);
    job.from_hold = false;
    begin_waiting(job, Stage::waiting);
    return;
  }
  if (!victim.keeps.empty()) {
    leave_stage(job);
    state_.enter(job, Stage::resizing, state_.ledger.placement(job.id), victim.keeps);
    plan.resizes.push_back({job.id, victim.keeps, cause});
    return;
  }
  leave(job);
  plan.evictions.push_back({job.id, cause});
  restrain(job);
}

// Elastic jobs get what no waiting job can use, in the order of their queues.
void Scheduler::grow(Plan& plan) {
  if (!std::exchange(may_grow_, false)) return;
  std::vector<std::pair<Shares::Standing, Ticket>> order;
  for (const JobId id : state_.growable) {
    const Job& job = state_.job(id);
    const Fit& fit = job.form->fits[0];
    if (state_.ledger.nodes_with_room(fit, 1).empty()) continue;
    const Charge more{in_units(fit.demand()), {}, {}, job.account.planned.model};
    const auto reach = state_.shares.class_of(job.queue, job.queue, more);
    order.emplace_back(state_.shares.standing(job.queue, reach, state_.now),
                       ticket_of(state_, job));
  }
  std::ranges::sort(order);
  for (const auto& [standing, ticket] : order) {
    Job& job = state_.job(ticket.job);
    const Placement more = find_growth(state_, placer_, job);
    if (more.empty()) continue;
    Placement placement = state_.ledger.planned(job.id);
    placement.insert(placement.end(), more.begin(), more.end());
    check(job, placement);
    checker_.hold(job.id, placement);
    leave_stage(job);
    state_.enter(job, Stage::resizing, placement, placement);
    plan.resizes.push_back({job.id, std::move(placement), std::nullopt});
  }
}

void Scheduler::check(const Job& job, const Placement& placement) const {
  std::optional<std::string> fault = checker_.fault(job.id, job.form->needs, placement);
  const std::span<const Replica> added =
      std::span(placement).subspan(state_.ledger.placement(job.id).size());
  if (!fault && state_.grid.any()) fault = checker_.overdraw(state_.grid, added);
  if (!fault && !state_.tenures.empty()) {
    const Time ends = leaves_when_told(state_, job) ? state_.now : job.ends_by(state_.now);
    fault = Checker::trespass(state_.tenures, added, {state_.now, ends + job.stop_grace});
  }
  if (fault) {
    throw std::logic_error("the checker refused to start job " + std::to_string(job.id) + ": " +
                           *fault);
  }
}

}  // namespace allot
