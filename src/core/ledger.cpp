#include "core/ledger.hpp"

#include <algorithm>

namespace allot {
namespace {

MilliGpus largest_fit(const Room& room) {
  MilliGpus largest;
  for (const Pool& pool : room.pools) {
    largest = std::max(largest, one_gpu * pool.whole);
    // One more, because a `gpu_memory` demand is rounded up and this is rounded down.
    if (!pool.parts.empty())
      largest = std::max(largest, pool.in_thousandths(pool.parts.back()) + MilliGpus{1});
  }
  return largest;
}

}  // namespace

Ledger::Ledger(const Cluster& cluster) : cluster_(&cluster), books_(cluster.nodes.size()) {
  for (NodeId node = 0; node < books_.size(); ++node) {
    books_[node].host = cluster.nodes[node].capacity;
    for (const Gpu& gpu : cluster.nodes[node].gpus) {
      books_[node].left.push_back(gpu.offered ? cluster.kinds[gpu.kind].whole() : GpuPart{});
    }
    join_group(node);
  }
}

void Ledger::take(JobId job, const Replica& replica) {
  record(job, replica, +1);
  placements_[job].push_back(replica);
}

void Ledger::give_back_last(JobId job) {
  Placement& placement = placements_.at(job);
  record(job, placement.back(), -1);
  placement.pop_back();
  if (placement.empty()) placements_.erase(job);
}

void Ledger::release(JobId job) {
  while (placements_.contains(job)) give_back_last(job);
}

Room Ledger::room_without(NodeId node, std::span<const std::size_t> except) const {
  const Book& book = books_[node];
  // A job that asks for no disk still fits on a node whose disk is overdrawn.
  Room room{
      {std::max(book.host.cpus, {}), std::max(book.host.memory, {}), std::max(book.host.disk, {})},
      {}};
  for (std::size_t index = 0; index < book.left.size(); ++index) {
    const Gpu& gpu = cluster_->nodes[node].gpus[index];
    if (!gpu.offered) continue;
    auto pool = std::ranges::find(room.pools, gpu.kind, &Pool::kind);
    if (pool == room.pools.end()) {
      pool = room.pools.insert(pool, {gpu.kind, cluster_->kinds[gpu.kind].thousandth()});
    }
    ++pool->size;
    if (std::ranges::count(except, index) == 0) pool->add(book.left[index]);
  }
  return room;
}

void Ledger::record(JobId job, const Replica& replica, int sign) {
  Book& book = books_[replica.node];
  leave_group(replica.node);
  book.host.add(replica.host, -sign);
  for (const std::size_t gpu : replica.gpus) book.left[gpu] -= replica.part * sign;
  book.holders[job] += sign;
  if (book.holders[job] == 0) book.holders.erase(job);
  join_group(replica.node);
}

void Ledger::join_group(NodeId node) {
  const auto [entry, added] = group_of_.try_emplace(room_without(node, {}), groups_.size());
  if (added) groups_.push_back({largest_fit(entry->first), entry->first, {}, ++serials_});
  groups_[entry->second].nodes.insert(node);
  books_[node].group = entry->second;
}

void Ledger::leave_group(NodeId node) {
  const std::size_t index = books_[node].group;
  Group& group = groups_[index];
  group.nodes.erase(node);
  if (!group.nodes.empty()) return;
  group_of_.erase(group.room);
  if (index + 1 != groups_.size()) {
    group = std::move(groups_.back());
    group_of_[group.room] = index;
    for (const NodeId member : group.nodes) books_[member].group = index;
  }
  groups_.pop_back();
}

}  // namespace allot
