#include "core/access.hpp"

#include <algorithm>

#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

constexpr Millis window_if_unknown{3'600'000};

}  // namespace

bool outranks(const State& state, const Job& job, const Hold& hold) {
  const Job& holder = state.job(hold.job);
  if (job.queue == holder.queue) return job.priority > holder.priority;
  if (!state.tree().has_quotas()) return false;
  const Shares& shares = state.shares;
  const auto [ours, theirs] = state.tree().split(job.queue, holder.queue);
  if (!shares.over_quota(theirs, shares.use(theirs).with(hold.charge), hold.charge, ours))
    return false;
  if (job.stage >= Stage::claiming) {
    // Its queue's use has it already.
    return state.tree().within_quota(ours, shares.use(ours), job.account.planned);
  }
  const Charge charge = charge_on(*job.form, hold.charge.model);
  return shares.entitled(ours, job.queue, shares.use(ours).with(charge), charge);
}

bool is_guest(const Hold& hold, const Job& job) {
  return job.preemptible && job.stage == Stage::running && hold.let_on.contains(job.id);
}

Millis window_of(const State& state, const Hold& hold) {
  if (hold.start != end_of_time) return std::max(hold.start - state.now, {});
  return hold.behind_elder ? window_if_unknown : Millis{};
}

Stock spare_beside(const State& state, const Hold& hold, NodeId node) {
  Stock stock = state.ledger.planned_stock(node);
  for (const Ledger::Seat& seat : state.ledger.seats(node)) {
    if (hold.blockers.contains(seat.job) ||
        (hold.let_on.contains(seat.job) && state.job(seat.job).preemptible)) {
      stock.give(state.cluster(), state.ledger.planned(seat.job)[seat.replica]);
    }
  }
  for (const Replica& replica : hold.place) {
    if (replica.node == node) stock.take(state.cluster(), replica);
  }
  return stock;
}

bool keeps_off(const State& state, const Job& job, const Reserved& reserved) {
  const Reservation& window = reserved.reservation;
  if (state.now >= window.until || state.tree().contains(reserved.queue, job.queue)) return false;
  if (job.preemptible && state.now + job.stop_grace < window.from) return false;
  return job.ends_by(state.now) > window.from;
}

Access::Access(const State& state, const Job& job, Manner manner, std::optional<Time> ends)
    : state_(&state), job_(&job), manner_(manner), ends_(ends.value_or(job.ends_by(state.now))) {}

bool Access::binds(const Hold& hold) const {
  if (manner_ == Manner::heedless || hold.job == job_->id) return false;
  if (job_->promised && gives_way_to_deadline(*state_, state_->job(hold.job), *job_)) return false;
  if (manner_ == Manner::passing && !hold.imminent) {
    const std::optional<Millis> left = job_->time_left();
    if (job_->preemptible || (left && *left <= window_of(*state_, hold))) return false;
  }
  return job_->has_resources() || !outranks(*state_, *job_, hold);
}

bool Access::may_use(NodeId node) const {
  return state_->ledger.open(node) &&
         (!state_->has_hours || is_heedless() || ends_in_time(*state_, *job_, node, ends_));
}

const Hold* Access::hold_on(NodeId node) const {
  const Hold* hold = state_->holds.on(node);
  return hold != nullptr && binds(*hold) ? hold : nullptr;
}

GpuSet Access::reserved_on(NodeId node) const {
  GpuSet gpus;
  if (manner_ == Manner::heedless) return gpus;
  for (const Target& shunned : job_->form->needs.shunned) {
    if (shunned.node == node) gpus.set(shunned.gpu.value_or(0));
  }
  for (const Reserved& reserved : state_->reservations) {
    const auto there = reserved.gpus.find(node);
    if (there != reserved.gpus.end() && keeps_off(*state_, *job_, reserved)) gpus |= there->second;
  }
  return gpus;
}

bool Access::keeps_something_on(NodeId node) const {
  const auto is_there = [&](const auto& entry) {
    const auto& [id, pledge] = entry;
    return id != job_->id && is_bound_by(pledge, *job_, ends_) && touches(pledge.place, {node});
  };
  return hold_on(node) != nullptr || reserved_on(node).any() ||
         (state_->has_hours && !may_use(node)) ||
         (manner_ != Manner::heedless && std::ranges::any_of(state_->pledges, is_there));
}

void Access::narrow(NodeId node, Stock& stock) const {
  if (const Hold* hold = hold_on(node)) stock.meet(spare_beside(*state_, *hold, node));
  keep_off_pledges(*state_, *job_, ends_, node, stock);
  stock.restrict_to(may_use(node), reserved_on(node));
}

std::map<NodeId, Stock> Access::narrowed() const {
  std::map<NodeId, Stock> stocks;
  const auto add = [&](NodeId node) {
    const Room& room = state_->ledger.room(node);
    const auto takes = [&](const Fit& fit) { return fit.slots(room) > 0 && fit.allows(node); };
    if (std::ranges::none_of(job_->form->fits, takes) || stocks.contains(node) ||
        !keeps_something_on(node))
      return;
    narrow(node, stocks.emplace(node, state_->ledger.free(node)).first->second);
  };
  for (const auto& [node, holder] : state_->holds.by_node) add(node);
  for (const Reserved& reserved : state_->reservations) {
    for (const auto& [node, gpus] : reserved.gpus) add(node);
  }
  for (const auto& [id, pledge] : state_->pledges) {
    for (const Replica& replica : pledge.place) add(replica.node);
  }
  for (const Target& shunned : job_->form->needs.shunned) add(shunned.node);
  for (const auto& [node, tenure] : state_->tenures) add(node);
  return stocks;
}

}  // namespace allot
