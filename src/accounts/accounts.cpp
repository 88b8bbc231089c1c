#include "accounts/accounts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/access.hpp"
#include "core/inspection.hpp"

namespace allot {
namespace {

// A device plugin offers MIG slices as a count, without saying of which GPUs.
constexpr const char* nameless_model = "MIG slices";

// How much of a GPU is free by one stock and not by a narrower one. Slices that nobody has yet are
// known only by their memory, and count by that.
GpuUnits lost_between(const GpuKind& kind, const GpuStock& wide, const GpuStock& narrow) {
  GpuUnits lost = units_of(kind, wide.left - std::max(narrow.left, {}));
  if (const Slices more = narrow.cut & ~wide.cut; more != 0)
    lost += {units_per_gpu.value * std::popcount(more) / kind.mig.back().size};
  return std::max(lost, {});
}

}  // namespace

Accounts::Accounts(const Scheduler& scheduler, WhyClosed why_closed)
    : scheduler_(&scheduler), why_closed_(std::move(why_closed)), strandings_(scheduler) {
  for (const Node& node : scheduler.ledger().cluster().nodes) {
    nodes_.push_back({std::vector<GpuUnits>(node.gpus.size())});
    touch(nodes_.size() - 1);
  }
}

void Accounts::change_use(const Placement& placement, const Tenancy& from, Use to) {
  for (const Replica& replica : placement) {
    book_use(replica, from, -1);
    book_use(replica, {to, from.user, from.queue}, +1);
    // A job that is leaving is no longer planned there, which a holder may count on.
    if (to == Use::idle) touch(replica.node);
  }
}

void Accounts::touch(NodeId node) {
  if (!std::exchange(nodes_[node].touched, true)) touched_.push_back(node);
}

template <class Visit>
void Accounts::measure(NodeId node, Visit visit) const {
  const Ledger& ledger = state().ledger;
  const Stock& present = ledger.present_stock(node);
  const Stock* open = &ledger.planned_stock(node);
  Stock spare;
  if (const Hold* hold = state().holds.on(node)) {
    spare = spare_beside(state(), *hold, node);
    spare.meet(*open);
    open = &spare;
  }
  const auto reserved = reserved_.find(node);
  const std::vector<Gpu>& gpus = ledger.cluster().nodes[node].gpus;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const GpuUnits left = units_per_gpu - nodes_[node].taken[gpu];
    if (!gpus[gpu].offered || !left.any()) continue;
    if (ledger.out_of_service(node)[gpu]) {
      visit(gpu, Unused{.unavailable = left});
      continue;
    }
    GpuUnits held = left;
    if (reserved == reserved_.end() || !reserved->second[gpu]) {
      held = std::min(left, lost_between(ledger.cluster().kind_of(node, gpu), present.gpus[gpu],
                                         open->gpus[gpu]));
    }
    visit(gpu, Unused{.held = held, .loose = left - held});
  }
}

void Accounts::refresh(Time now) {
  now_ = now;
  follow_kept_places();
  for (const NodeId node : touched_) {
    NodeAccount& account = nodes_[node];
    account.touched = false;
    ++account.version;
    unused_.add(std::exchange(account.unused, {}), -1);
    measure(node, [&](std::size_t /*gpu*/, const Unused& part) { account.unused.add(part, +1); });
    unused_.add(account.unused, +1);
    strandings_.set(node, account.unused.loose);
  }
  touched_.clear();
  stranded_ = strandings_.amounts();
}

void Accounts::pass(Millis span) {
  if (!span.any()) return;
  refresh(now_);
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
  for (std::size_t cause = 0; cause < stranding_count; ++cause) {
    totals_.stranded.at(cause) += seconds(stranded_.at(cause));
    free -= stranded_.at(cause);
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

void Accounts::book(const Placement& placement, const Tenancy& by, int sign) {
  for (const Replica& replica : placement) {
    book_use(replica, by, sign);
    for (const std::size_t gpu : replica.gpus)
      nodes_[replica.node].taken[gpu] += units_on_each(state().cluster(), replica) * sign;
    touch(replica.node);
  }
}

void Accounts::book_use(const Replica& replica, const Tenancy& by, int sign) {
  const GpuUnits gpus = units_of(state().cluster(), replica) * sign;
  rate(by.use) += gpus;
  if (!why_closed_) return;
  NodeAccount& account = nodes_[replica.node];
  const auto add = [&](const std::string& model, GpuUnits amount) {
    const Tenant tenant(model, by.use, by.user, by.queue);
    account.tenants[tenant] += amount;
    if (!account.tenants[tenant].any()) account.tenants.erase(tenant);
  };
  const GpuUnits nameless = loose_units(replica.host) * sign;
  if (nameless != GpuUnits{}) add(nameless_model, nameless);
  if (!replica.gpus.empty())
    add(state().cluster().kind_of(replica.node, replica.gpus[0]).model, gpus - nameless);
  ++account.version;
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

std::map<std::size_t, Accounts::Unused> Accounts::unused_by_gpu(NodeId node) const {
  std::map<std::size_t, Unused> found;
  measure(node, [&](std::size_t gpu, const Unused& part) { found[gpu] = part; });
  return found;
}

std::vector<Item> Accounts::items(NodeId node) const {
  const Cluster& cluster = state().cluster();
  std::map<Item, GpuUnits> sums;
  for (const auto& [tenant, gpus] : nodes_[node].tenants) {
    const auto& [model, use, user, queue] = tenant;
    sums[{model, to_string(use), "", user, queue}] += gpus;
  }
  measure(node, [&](std::size_t gpu, const Unused& part) {
    const std::string& model = cluster.kind_of(node, gpu).model;
    if (part.unavailable.any())
      sums[{model, "unavailable", why_closed_({node, gpu})}] += part.unavailable;
    if (part.held.any()) sums[{model, "held"}] += part.held;
    if (part.loose.any()) sums[{model, "free"}] += part.loose;
  });
  if (const GpuUnits left = loose_units(state().ledger.present_stock(node).host); left.any()) {
    const bool open = state().ledger.open(node);
    sums[{nameless_model, open ? "free" : "unavailable", open ? "" : why_closed_({node})}] += left;
  }
  std::vector<Item> found;
  for (const auto& [item, gpus] : sums) found.emplace_back(item).gpus = gpus;
  return found;
}

GpuUnits units_on_each(const Cluster& cluster, const Replica& replica) {
  return {(units_of(cluster, replica) - loose_units(replica.host)).value /
          std::ssize(replica.gpus)};
}

Accounts draw_up(const Standing& standing) {
  Accounts accounts(*standing.scheduler, standing.why_closed);
  for (const JobId id : placed_jobs(accounts.state())) {
    const Placement& placement = accounts.state().ledger.placement(id);
    if (!placement.empty()) accounts.take(placement, standing.tenancy(id));
  }
  accounts.refresh(standing.now);
  return accounts;
}

}  // namespace allot
