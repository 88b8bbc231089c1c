#include "core/ledger.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace allot {
namespace {

std::size_t tier_of(const Room& room) {
  int tier = 0;
  for (const Pool& pool : room.pools) {
    if (pool.whole > 0 || !pool.parts.empty() || !pool.cuts.empty())
      tier = std::max(tier, pool.whole + 1);
  }
  return static_cast<std::size_t>(tier);
}

Ledger::Listing listing_of(std::size_t group, const Room& room) {
  MilliGpus most;
  for (const Pool& pool : room.pools) {
    if (pool.whole > 0 || !pool.cuts.empty()) most = one_gpu;
    if (!pool.parts.empty())
      most = std::max(most, pool.in_thousandths(pool.parts.back()) + MilliGpus{1});
  }
  return {group, most, room.host.cpus, room.host.memory};
}

}  // namespace

Ledger::Ledger(const Cluster& cluster) : cluster_(&cluster), books_(cluster.nodes.size()) {
  for (NodeId node = 0; node < books_.size(); ++node) {
    Stock& stock = books_[node].present;
    stock.host = cluster.nodes[node].capacity;
    for (const Gpu& gpu : cluster.nodes[node].gpus)
      stock.gpus.push_back({gpu.offered ? cluster.kinds[gpu.kind].whole() : GpuPart{}});
    books_[node].planned = stock;
    books_[node].unseated =
        loose_units(stock.host) +
        units_per_gpu * std::ranges::count(cluster.nodes[node].gpus, true, &Gpu::offered);
    join_group(node, room_of(cluster, node, stock));
  }
}

void Ledger::set(JobId job, Placement present, Placement planned) {
  Entry& has = entries_[job];
  std::vector<NodeId> touched;
  for (const Placement* placement : {&has.present, &has.planned, &present, &planned}) {
    for (const Replica& replica : *placement) touched.push_back(replica.node);
  }
  std::ranges::sort(touched);
  touched.erase(std::ranges::unique(touched).begin(), touched.end());

  for (const Replica& replica : has.present) books_[replica.node].present.give(*cluster_, replica);
  for (const Replica& replica : has.planned) {
    books_[replica.node].planned.give(*cluster_, replica);
    books_[replica.node].unseated += units_of(*cluster_, replica);
  }
  for (const NodeId node : touched) {
    books_[node].holders.erase(job);
    std::erase_if(books_[node].seats, [&](const Seat& seat) { return seat.job == job; });
  }
  for (const Replica& replica : present) {
    books_[replica.node].present.take(*cluster_, replica);
    ++books_[replica.node].holders[job];
  }
  for (std::size_t index = 0; index < planned.size(); ++index) {
    Book& book = books_[planned[index].node];
    book.planned.take(*cluster_, planned[index]);
    book.seats.push_back({job, index, units_of(*cluster_, planned[index])});
    book.unseated -= book.seats.back().gpus;
  }
  has = {std::move(present), std::move(planned)};
  if (has.present.empty() && has.planned.empty()) entries_.erase(job);
  for (const NodeId node : touched) regroup(node);
}

void Ledger::set_badge(JobId job, const Badge& badge) {
  std::optional<NodeId> done;
  for (const Replica& replica : planned(job)) {
    if (std::exchange(done, replica.node) == replica.node) continue;
    for (Seat& seat : books_[replica.node].seats) {
      if (seat.job == job) seat.badge = badge;
    }
  }
}

void Ledger::set_in_service(const Target& target, bool in_service) {
  Book& book = books_[target.node];
  for (std::size_t gpu = 0; gpu < book.present.gpus.size(); ++gpu) {
    if (target.gpu.value_or(gpu) == gpu) book.out_of_service[gpu] = !in_service;
  }
  if (in_service || !target.gpu) book.open = in_service;
  set_away(target.node, book.away);
}

void Ledger::set_away(NodeId node, bool away) {
  books_[node].away = away;
  impaired_.erase(node);
  if (!open(node) || out_of_service(node).any()) impaired_.insert(node);
  regroup(node);
}

std::span<const Ledger::Tier> Ledger::tiers_for(const Fit& fit) const {
  // A `gpu_memory` demand is rounded up, so one of a whole GPU may still fit in a part.
  const auto count = static_cast<std::size_t>(fit.shape().gpu_count());
  const std::size_t first = fit.shape().gpus >= one_gpu ? count + 1 : count;
  return std::span(tiers_).subspan(std::min(first, tiers_.size()));
}

std::vector<NodeId> Ledger::nodes_with_room(const Fit& fit, std::size_t most) const {
  std::vector<NodeId> nodes;
  for (const Tier& tier : tiers_for(fit) | std::views::reverse) {
    for (const Listing& listed : tier) {
      if (!listed.may_take(fit) || fit.slots(groups_[listed.group].room) == 0) continue;
      for (const NodeId node : groups_[listed.group].nodes) {
        if (nodes.size() == most) return nodes;
        if (fit.allows(node)) nodes.push_back(node);
      }
    }
  }
  return nodes;
}

Stock Ledger::free(NodeId node) const {
  const Book& book = books_[node];
  Stock stock = book.present;
  stock.meet(book.planned);
  stock.restrict_to(open(node), out_of_service(node));
  return stock;
}

const Ledger::Entry& Ledger::entry(JobId job) const {
  static const Entry nothing;
  const auto found = entries_.find(job);
  return found == entries_.end() ? nothing : found->second;
}

void Ledger::regroup(NodeId node) {
  const Book& book = books_[node];
  emptying_.erase(node);
  if (book.present != book.planned) {
    Stock both = book.present;
    both.meet(book.planned);
    if (both != book.planned) emptying_.insert(node);
  }
  Room now = room_of(*cluster_, node, free(node));
  if (now == room(node)) return;
  leave_group(node);
  join_group(node, std::move(now));
}

void Ledger::join_group(NodeId node, Room room) {
  const auto [known, added] = group_of_.try_emplace(std::move(room), groups_.size());
  if (added) {
    if (unused_groups_.empty()) {
      groups_.emplace_back();
    } else {
      known->second = unused_groups_.back();
      unused_groups_.pop_back();
    }
    const std::size_t tier = tier_of(known->first);
    tiers_.resize(std::max(tiers_.size(), tier + 1));
    groups_[known->second] = {known->first, {}, ++serials_, tiers_[tier].size()};
    tiers_[tier].push_back(listing_of(known->second, known->first));
  }
  groups_[known->second].nodes.insert(node);
  books_[node].group = known->second;
}

void Ledger::leave_group(NodeId node) {
  Group& group = groups_[books_[node].group];
  group.nodes.erase(node);
  if (!group.nodes.empty()) return;
  group_of_.erase(group.room);
  Tier& tier = tiers_[tier_of(group.room)];
  tier[group.place_in_tier] = tier.back();
  groups_[tier.back().group].place_in_tier = group.place_in_tier;
  tier.pop_back();
  unused_groups_.push_back(books_[node].group);
}

}  // namespace allot
