#include "core/sizing/sketch.hpp"

#include <algorithm>

#include "core/sizing/pace.hpp"

namespace allot {
namespace {

GpuUnits short_of(GpuUnits share, GpuUnits use) { return std::max(share - use, {}); }

GpuUnits due_to(const State& state, QueueId queue, Sketch::Due due) {
  const GpuUnits share = state.shares.share(queue);
  return due == Sketch::Due::share ? share : std::min(share, state.tree()[queue].quota.gpus());
}

}  // namespace

std::vector<Redraw> Sketch::redraws() const {
  std::vector<Redraw> all;
  all.reserve(changes_.size());
  for (const auto& [id, change] : changes_) all.push_back(change);
  return all;
}

const Placement& Sketch::placement(JobId id) const {
  const auto found = changes_.find(id);
  return found == changes_.end() ? state_->ledger.planned(id) : found->second.placement;
}

std::size_t Sketch::size(JobId id) const {
  if (const auto found = changes_.find(id); found != changes_.end()) return found->second.size;
  const Course* course = state_->find_course(id);
  return course == nullptr ? 0 : course->size;
}

void Sketch::set(JobId id, std::size_t size, Placement placement) {
  const auto stock_of = [&](NodeId node) -> Stock& {
    return planned_.try_emplace(node, state_->ledger.planned_stock(node)).first->second;
  };
  const Placement& had = this->placement(id);
  for (const Replica& replica : had) stock_of(replica.node).give(state_->cluster(), replica);
  for (const Replica& replica : placement) stock_of(replica.node).take(state_->cluster(), replica);
  const GpuUnits more = state_->charge_of(placement).gpus - state_->charge_of(had).gpus;
  for (QueueId queue = state_->job(id).queue;; queue = state_->tree()[queue].parent) {
    added_[queue] += more;
    if (queue == whole_cluster) break;
  }
  if (placement == state_->ledger.planned(id)) {
    changes_.erase(id);
  } else {
    changes_[id] = {id, size, std::move(placement)};
  }
}

bool Sketch::restore(JobId id) {
  const auto found = changes_.find(id);
  if (found == changes_.end()) return true;
  const Redraw change = found->second;
  lift(id);
  const bool free = has_room(state_->ledger.planned(id));
  set(id, change.size, free ? state_->ledger.planned(id) : change.placement);
  return free;
}

const Stock& Sketch::planned(NodeId node) const {
  const auto found = planned_.find(node);
  return found == planned_.end() ? state_->ledger.planned_stock(node) : found->second;
}

bool Sketch::has_room(const Placement& placement) const {
  return fits_in(state_->cluster(), placement, [&](NodeId node) { return planned(node); });
}

Stock Sketch::free(NodeId node) const {
  const Ledger& ledger = state_->ledger;
  Stock stock = planned(node);
  const auto leaves = [&](const auto& holder) {
    return state_->job(holder.first).stage == Stage::leaving;
  };
  if (ledger.emptying().contains(node) && std::ranges::any_of(ledger.holders(node), leaves)) {
    Stock beside = ledger.present_stock(node);
    for (const auto& holder : ledger.holders(node)) {
      for (const Replica& replica : ledger.placement(holder.first)) {
        if (replica.node == node && !leaves(holder)) beside.give(state_->cluster(), replica);
      }
    }
    stock.meet(beside);
  }
  if (ledger.impaired().contains(node) || !stock.host.covers({}))
    stock.restrict_to(ledger.open(node), ledger.out_of_service(node));
  return stock;
}

std::map<NodeId, Stock> Sketch::free_stocks() const {
  std::map<NodeId, Stock> stocks;
  for (const auto& [node, stock] : planned_) stocks.emplace(node, free(node));
  for (const NodeId node : state_->ledger.emptying()) {
    if (!stocks.contains(node)) stocks.emplace(node, free(node));
  }
  return stocks;
}

GpuUnits Sketch::free_gpus() const {
  const Ledger& ledger = state_->ledger;
  GpuUnits gpus =
      state_->tree()[whole_cluster].limit.gpus() + state_->unpowered - use(whole_cluster);
  // Jobs on drained GPUs use none of those in service. This counts them out, and some more.
  for (const NodeId node : ledger.impaired()) {
    for (const Ledger::Seat& seat : ledger.seats(node)) gpus += seat.gpus;
  }
  return gpus;
}

GpuUnits Sketch::use(QueueId queue) const {
  const auto found = added_.find(queue);
  return state_->shares.use(queue).gpus() + (found == added_.end() ? GpuUnits{} : found->second);
}

GpuUnits Sketch::relief(QueueId leaf, GpuUnits more, Due due) const {
  GpuUnits sum;
  for (QueueId queue = leaf; queue != whole_cluster; queue = state_->tree()[queue].parent) {
    const GpuUnits share = due_to(*state_, queue, due);
    const GpuUnits now = use(queue);
    sum += short_of(share, now) - short_of(share, now + more);
  }
  return sum;
}

GpuUnits Sketch::added_shortfall(Due due) const {
  GpuUnits sum;
  for (const auto& [queue, more] : added_) {
    if (queue == whole_cluster) continue;
    const GpuUnits share = due_to(*state_, queue, due);
    sum += short_of(share, use(queue)) - short_of(share, use(queue) - more);
  }
  return sum;
}

Sketch sketch_of(const State& state, const Action& claim) {
  Sketch sketch(state);
  for (const Redraw& redraw : claim.redraws) sketch.set(redraw.job, redraw.size, redraw.placement);
  for (const Victim& victim : claim.victims) sketch.set(victim.job, 0, victim.keeps);
  sketch.set(claim.job, claim.size, claim.placement);
  return sketch;
}

void Sketch::suppose(int sign) const {
  for (const auto& [id, change] : changes_) {
    const Job& job = state_->job(id);
    // What is firm of the others is their need, which no sketch changes.
    const bool firm = is_firm_in_full(*state_, job);
    state_->shares.suppose(job.queue, job.account.planned, firm, -sign);
    state_->shares.suppose(job.queue, state_->charge_of(change.placement), firm, sign);
  }
}

}  // namespace allot
