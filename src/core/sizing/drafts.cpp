// How the scheduler carries out sketches. A job whose size it chooses is first given a draft, which
// stands only in the ledger's plans, and may change again at no cost. The driver hears of it once
// the decision is complete, so no job starts at one size only to be resized in the same instant.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/holding.hpp"
#include "core/scheduler.hpp"
#include "core/sizing/leftovers.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"

namespace allot {
namespace {

constexpr int most_improvements = 256;

void refuse_resize_on(const std::optional<std::string>& fault, JobId id) {
  if (!fault) return;
  throw std::logic_error("the checker refused to resize job " + std::to_string(id) + ": " + *fault);
}

Placement added_to(const Placement& base, const Placement& other) {
  Placement added;
  for (const Replica& replica : other) {
    const auto same_gpus = [&](const Replica& old) {
      return old.node == replica.node && old.gpus == replica.gpus;
    };
    if (std::ranges::none_of(base, same_gpus)) added.push_back(replica);
  }
  return added;
}

// Whether a GPU that is new to it has gone out of service, or a job was adopted onto its new place.
bool is_spoilt(const State& state, JobId id) {
  const Ledger& ledger = state.ledger;
  return std::ranges::any_of(
      added_to(ledger.placement(id), ledger.planned(id)), [&](const Replica& replica) {
        Stock without = ledger.planned_stock(replica.node);
        without.give(state.cluster(), replica);
        without.restrict_to(ledger.open(replica.node), ledger.out_of_service(replica.node));
        return !ledger.open(replica.node) || !without.covers(state.cluster(), replica);
      });
}

bool has_power_for(const State& state, const Placement& last, const Placement& next) {
  if (!state.grid.any()) return true;
  Load load(state.grid, Grid::present);
  for (const Replica& replica : added_to(next, last)) load.lift(replica);
  return !load.overload(added_to(last, next));
}

// Whether it is to grow into room in the queues, or power, that a victim may still have.
bool waits_for_room(const State& state, const Job& job) {
  const Charge& has = job.account.present;
  const Charge& next = job.account.planned;
  const Charge more{next.gpus - has.gpus, next.cpus - has.cpus, next.memory - has.memory,
                    next.model};
  const auto leaves = [&](JobId id) { return state.job(id).stage == Stage::leaving; };
  if (next.gpus <= has.gpus || std::ranges::none_of(state.departing, leaves)) return false;
  return state.shares.present().bar(state.tree(), job.queue, more) ||
         !has_power_for(state, state.ledger.placement(job.id), state.ledger.planned(job.id));
}

// The job was off its GPUs for no time, so what was measured on those that it keeps still holds.
void keep_readings(State& state, const Grid& before, const Placement& last, const Placement& next) {
  state.grid = before;
  for (const Replica& replica : next) {
    if (std::ranges::count(last, replica) == 0) state.grid.light(replica, state.now);
  }
  for (const Placement* placement : {&last, &next}) {
    for (const Replica& replica : *placement) state.grid.follow(state.ledger, replica.node);
  }
}

}  // namespace

void Scheduler::redraw(const Redraw& change, Millis lead, std::optional<Plan::Cause> cause) {
  Job& job = state_.job(change.job);
  Course& course = state_.course(job.id);
  leave_stage(job);
  move_on_holds(state_, job, change.placement);
  state_.set_size(job, change.size);
  course.due_by = std::max(course.due_by, state_.now + lead);
  const Placement& runs = state_.ledger.placement(job.id);
  job.drafted = change.placement != runs;
  if (cause || !job.drafted || change.size > course.had) course.cause = cause;
  if (!job.has_resources()) {
    begin_waiting(job, Stage::claiming, change.placement);
    return;
  }
  if (!job.drafted) course.due_by = {};
  state_.enter(job, job.drafted ? Stage::resizing : Stage::running, runs, change.placement);
}

// The job keeps what it runs on, or waits again.
void Scheduler::drop_draft(Job& job) {
  if (!job.drafted) return;
  if (job.has_resources()) {
    redraw({job.id, state_.course(job.id).had, state_.ledger.placement(job.id)}, {}, {});
    return;
  }
  leave_stage(job);
  begin_waiting(job, Stage::waiting);
}

// A job that waits for a thrifty slice takes a smaller one that nobody else has a use for.
void Scheduler::settle_for_less(Plan& plan) {
  if (Sketch(state_).free_gpus() <= GpuUnits{}) return;
  std::vector<Ticket> tickets;
  tickets.reserve(state_.choosy.size());
  for (const JobId id : state_.choosy) tickets.push_back(ticket_of(state_, state_.job(id)));
  std::ranges::sort(tickets);
  std::set<std::pair<QueueId, FormId>> failed;
  for (const Ticket& ticket : tickets) {
    const Job& job = state_.job(ticket.job);
    const std::size_t least = least_within_limit(state_, job);
    for (std::size_t size = state_.course(job.id).size; size-- > least && job.size == 0;) {
      const Want want = want_of(state_, job, size);
      const bool typical = job.preemptible && !job.time_limit;
      if (typical && failed.contains({job.queue, want.job.form_id})) continue;
      if (Sketch sketch(state_); place(sketch, placer_, want) && is_sound(sketch)) {
        claim(action_of(sketch, job.id, Rule::spare), lead_of(sketch), plan);
      } else if (typical) {
        failed.emplace(job.queue, want.job.form_id);
      }
    }
  }
}

void Scheduler::give_out_leftovers() {
  Leftovers leftovers(std::exchange(changed_for_sizes_, {}));
  for (int count = 0; count < most_improvements && !state_.sized.empty(); ++count) {
    const std::optional<Sketch> sketch = leftovers.next(state_, placer_);
    if (!sketch) return;
    const Millis lead = lead_of(*sketch);
    for (const Redraw& change : sketch->redraws()) redraw(change, lead, {});
  }
}

void Scheduler::announce_drafts(Plan& plan) {
  std::map<JobId, const Placement*> moves;
  std::vector<JobId> under_way;
  for (const JobId id : state_.departing) {
    const Job& job = state_.job(id);
    if (job.drafted) moves[id] = &state_.ledger.planned(id);
    if (!job.drafted && job.steered && job.stage == Stage::resizing) under_way.push_back(id);
  }
  if (std::ranges::any_of(moves, [&](const auto& move) { return is_spoilt(state_, move.first); })) {
    // Each may count on another's old place. The claims that do are then found to be lost.
    for (const auto& [id, place] : moves) drop_draft(state_.job(id));
    state_.changes.everything = true;
    return;
  }
  // One that waits for a job to exit goes on as it is meanwhile.
  std::erase_if(moves,
                [&](const auto& move) { return waits_for_room(state_, state_.job(move.first)); });
  for (const JobId id : order_of_moves(state_, std::move(moves), under_way))
    announce_resize(state_.job(id), plan);
  for (const JobId id : std::set(state_.drafts)) {
    Job& job = state_.job(id);
    if (job.has_resources()) continue;
    leave_stage(job);
    job.drafted = false;
    resume_stage(job);
    settle_claim(job, plan);
  }
}

void Scheduler::announce_resize(Job& job, Plan& plan) {
  Course& course = state_.course(job.id);
  const Placement& next = state_.ledger.planned(job.id);
  const Placement added = added_to(state_.ledger.placement(job.id), next);
  refuse_resize_on(checker_.misfit(job.form->needs, next, added), job.id);
  leave_stage(job);
  job.drafted = false;
  if (course.resize_delay.any()) course.progress.halt(state_.now);
  resume_stage(job);
  std::optional<Plan::Cause> cause = std::exchange(course.cause, {});
  if (cause && !state_.jobs.contains(cause->beneficiary)) cause.reset();
  plan.resizes.push_back({job.id, next, cause});
}

bool Scheduler::take_new_size(Job& job) {
  Course& course = state_.course(job.id);
  const Placement next = state_.ledger.planned(job.id);
  const bool spoilt = is_spoilt(state_, job.id);
  const Placement last = state_.ledger.placement(job.id);
  const bool powered = has_power_for(state_, last, next);
  const std::optional<Grid> measured =
      state_.grid.any() ? std::optional(state_.grid) : std::nullopt;
  const bool grows = job.account.planned.gpus > job.account.present.gpus;
  leave_stage(job);
  checker_.release(job.id);
  state_.enter(job, Stage::resizing, {}, next);
  const bool ready =
      !spoilt && powered && state_.is_vacant(next) &&
      !(grows && state_.shares.present().bar(state_.tree(), job.queue, job.account.planned));
  leave_stage(job);
  if (!ready || course.resize_delay.any()) course.progress.stop(state_.now, false);
  if (!ready) {
    vacate(job);
    job.give_up_at.reset();
    job.ran += state_.now - std::exchange(job.since, state_.now);
    begin_waiting(job, Stage::claiming, next);
    doubtful_claims_.insert(job.id);
    return false;
  }
  refuse_resize_on(checker_.overbooking(next), job.id);
  const double speed = course.sizes[course.size].speed;
  if (course.resize_delay.any()) {
    course.progress.start(state_.now, speed);
  } else {
    course.progress.resize(state_.now, speed);
  }
  course.had = course.size;
  course.due_by = {};
  begin_running(job, next);
  if (measured) keep_readings(state_, *measured, last, next);
  state_.touch(next);
  return true;
}

}  // namespace allot
