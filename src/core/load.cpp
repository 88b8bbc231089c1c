#include "core/load.hpp"

#include <algorithm>
#include <set>

namespace allot {

Watts Load::weight(BudgetId id, NodeId node, std::size_t gpu) const {
  const auto found = changes_.find({node, gpu});
  const Change change = found == changes_.end() ? Change{} : found->second;
  const bool stays = grid_->users(node, gpu, book_) > change.lifted;
  const Watts old = stays ? grid_->weight(id, node, gpu, book_) : Watts{};
  return change.added > 0 ? std::max(old, grid_->limit(node, gpu)) : old;
}

void Load::change(const Replica& replica, int lifted, int added) {
  const std::vector<BudgetId>& budgets = grid_->budgets_on(replica.node);
  if (budgets.empty()) return;
  for (const std::size_t gpu : replica.gpus) {
    for (const BudgetId id : budgets) more_[id] -= weight(id, replica.node, gpu);
    Change& change = changes_[{replica.node, gpu}];
    change.lifted += lifted;
    change.added += added;
    for (const BudgetId id : budgets) more_[id] += weight(id, replica.node, gpu);
  }
}

Watts Load::spare(BudgetId id) const {
  const auto found = more_.find(id);
  return grid_->spare(id, book_) - (found == more_.end() ? Watts{} : found->second);
}

Watts Load::cost(BudgetId id, NodeId node, std::size_t gpu) const {
  return std::max(grid_->limit(node, gpu) - weight(id, node, gpu), {});
}

std::optional<Overload> Load::overload(std::span<const Replica> replicas) const {
  std::set<std::pair<NodeId, std::size_t>> counted;
  std::map<BudgetId, Watts> needs;
  for (const Replica& replica : replicas) {
    for (const std::size_t gpu : replica.gpus) {
      if (!counted.emplace(replica.node, gpu).second) continue;
      for (const BudgetId id : grid_->budgets_on(replica.node))
        needs[id] += cost(id, replica.node, gpu);
    }
  }
  for (const auto& [id, need] : needs) {
    if (need.any() && need > spare(id)) return Overload{id, need, spare(id)};
  }
  return std::nullopt;
}

}  // namespace allot
