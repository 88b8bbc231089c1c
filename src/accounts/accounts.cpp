#include "accounts/accounts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/access.hpp"

namespace allot {
namespace {

// How much of a GPU is free by one stock and not by a narrower one. Slices that nobody has yet are
// known only by their memory, and count by that.
GpuUnits lost_between(const GpuKind& kind, const GpuStock& wide, const GpuStock& narrow) {
  GpuUnits lost = units_of(kind, wide.left - std::max(narrow.left, {}));
  if (const Slices more = narrow.cut & ~wide.cut; more != 0)
    lost += {units_per_gpu.value * std::popcount(more) / kind.mig.back().size};
  return std::max(lost, {});
}

}  // namespace

Accounts::Accounts(const Scheduler& scheduler) : scheduler_(&scheduler), strandings_(scheduler) {
  for (const Node& node : scheduler.ledger().cluster().nodes) {
    nodes_.push_back({std::vector<GpuUnits>(node.gpus.size())});
    touch(nodes_.size() - 1);
  }
}

void Accounts::change_use(const Placement& placement, const Tenancy& from, Use to) {
  for (const Replica& replica : placement) {
    const GpuUnits gpus = units_of(scheduler_->ledger().cluster(), replica);
    rate(from.use) -= gpus;
    rate(to) += gpus;
    // A job that is leaving is no longer planned there, which a holder may count on.
    if (to == Use::idle) touch(replica.node);
  }
}

void Accounts::touch(NodeId node) {
  if (!std::exchange(nodes_[node].touched, true)) touched_.push_back(node);
}

void Accounts::pass(Millis span) {
  if (!span.any()) return;
  follow_kept_places();
  for (const NodeId node : touched_) {
    NodeAccount& account = nodes_[node];
    account.touched = false;
    unused_.add(account.unused, -1);
    account.unused = measure(node);
    unused_.add(account.unused, +1);
    strandings_.set(node, account.unused.loose);
  }
  touched_.clear();
  now_ += span;

  const auto seconds = [&](GpuUnits gpus) {
    return gpus.real() / units_per_gpu.real() * span.real() / 1000;
  };
  totals_.starting += seconds(rate(Use::starting));
  totals_.busy += seconds(rate(Use::busy));
  totals_.idle += seconds(rate(Use::idle));
  totals_.held += seconds(unused_.held);
  totals_.unavailable += seconds(unused_.unavailable);
  GpuUnits free = unused_.loose;
  const std::array<GpuUnits, stranding_count> stranded = strandings_.amounts();
  for (std::size_t cause = 0; cause < stranding_count; ++cause) {
    totals_.stranded.at(cause) += seconds(stranded.at(cause));
    free -= stranded.at(cause);
  }
  totals_.free += seconds(free);
}

double Accounts::allocated_gpus() const {
  return (in_use_[0] + in_use_[1] + in_use_[2]).real() / units_per_gpu.real();
}

void Accounts::Unused::add(const Unused& other, int sign) {
  unavailable += other.unavailable * sign;
  held += other.held * sign;
  loose += other.loose * sign;
}

void Accounts::book(const Placement& placement, Use use, int sign) {
  for (const Replica& replica : placement) {
    const GpuUnits gpus = units_of(scheduler_->ledger().cluster(), replica) * sign;
    rate(use) += gpus;
    for (const std::size_t gpu : replica.gpus)
      nodes_[replica.node].taken[gpu] += {gpus.value / std::ssize(replica.gpus)};
    touch(replica.node);
  }
}

// No plan tells of claims, holds and reservations, so they are compared with what they were.
void Accounts::follow_claims() {
  for (const NodeId node : scheduler_->state().claims_changed_at) touch(node);
}

void Accounts::follow_kept_places() {
  const State& state = scheduler_->state();
  const auto touch_all = [&](const Placement& placement) {
    for (const Replica& replica : placement) touch(replica.node);
  };
  decltype(held_) before = std::exchange(held_, {});
  for (const Hold& hold : state.holds.all) {
    if (const auto old = before.find(hold.job); old != before.end() && old->second == hold.place) {
      held_.insert(before.extract(old));
    } else {
      touch_all(held_[hold.job] = hold.place);
    }
  }
  for (const auto& [holder, place] : before) touch_all(place);

  std::map<NodeId, GpuSet> reserved;
  for (const Reserved& each : state.reservations) {
    if (now_ < each.reservation.from || now_ >= each.reservation.until) continue;
    for (const auto& [node, gpus] : each.gpus) reserved[node] |= gpus;
  }
  if (reserved == reserved_) return;
  for (const auto& [node, gpus] : std::exchange(reserved_, std::move(reserved))) touch(node);
  for (const auto& [node, gpus] : reserved_) touch(node);
}

Accounts::Unused Accounts::measure(NodeId node) const {
  const State& state = scheduler_->state();
  const Stock& present = state.ledger.present_stock(node);
  const Stock* open = &state.ledger.planned_stock(node);
  Stock spare;
  if (const Hold* hold = state.holds.on(node)) {
    spare = spare_beside(state, *hold, node);
    spare.meet(*open);
    open = &spare;
  }
  const auto reserved = reserved_.find(node);
  const std::vector<Gpu>& gpus = state.cluster().nodes[node].gpus;
  Unused unused;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const GpuUnits left = units_per_gpu - nodes_[node].taken[gpu];
    if (!gpus[gpu].offered || !left.any()) continue;
    if (state.ledger.out_of_service(node)[gpu]) {
      unused.unavailable += left;
      continue;
    }
    GpuUnits held = left;
    if (reserved == reserved_.end() || !reserved->second[gpu]) {
      held = std::min(left, lost_between(state.cluster().kind_of(node, gpu), present.gpus[gpu],
                                         open->gpus[gpu]));
    }
    unused.held += held;
    unused.loose += left - held;
  }
  return unused;
}

}  // namespace allot
