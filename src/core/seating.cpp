#include "core/seating.hpp"

#include <algorithm>
#include <tuple>

#include "core/spread.hpp"

namespace allot {
namespace {

void keep_better(Option& best, const Option& option) {
  if (best.rank.score == INT64_MAX ||
      std::tie(option.strain, option.rank) < std::tie(best.strain, best.rank)) {
    best = option;
  }
}

// How many slices of any size could be cut before, and not once `taken` is.
int blocked_by(const GpuKind& kind, Slices cut, Slices taken) {
  int blocked = 0;
  for (const MigProfile& profile : kind.mig) {
    for (const int start : profile.starts)
      blocked += (profile.at(start) & cut) == 0 && (profile.at(start) & taken) != 0 ? 1 : 0;
  }
  return blocked;
}

void consider_slices(const Room& room, const Pool& pool, const Fit& fit, Option& best) {
  const GpuKind& kind = fit.cluster().kinds[pool.kind];
  const MigProfile& profile = *fit.slice_of(pool.kind);
  const auto consider = [&](Slices cut) {
    for (const int start : profile.starts) {
      if ((profile.at(start) & cut) != 0) continue;
      const Rank rank{blocked_by(kind, cut, profile.at(start)), room.free_gpus().value};
      keep_better(best, {-1, rank, pool.kind, {pool.one(), cut}, start});
    }
  };
  for (const Slices cut : pool.cuts) consider(cut);
  if (pool.whole > 0) consider(0);
}

int strain_of(const Pool& pool, int gpus) {
  gpus = std::min(gpus, pool.whole);
  if (gpus <= pool.near) return 0;
  return gpus <= pool.joined ? 1 : 2;
}

// Names `count` GPUs that are in the state that the option assumed, as close together as can be.
std::vector<std::size_t> name_gpus(const Node& node, const Stock& stock, const Option& option,
                                   int each, int most_replicas) {
  std::vector<Lot> lots;
  bool apart = false;
  for (std::size_t index = 0; index < node.gpus.size(); ++index) {
    const Gpu& gpu = node.gpus[index];
    if (gpu.kind != option.kind || stock.gpus[index] != option.state) continue;
    lots.push_back({index, 1});
    apart |= gpu.island != node.gpus[lots[0].id].island || gpu.numa != node.gpus[lots[0].id].numa;
  }
  const int count = each * std::min(most_replicas, static_cast<int>(lots.size()) / each);
  if (apart) {
    lots = spread(lots, count, {2, [&](std::size_t level, std::size_t gpu) {
                                  return level == 0 ? node.gpus[gpu].island : node.gpus[gpu].numa;
                                }});
  }
  std::vector<std::size_t> gpus(static_cast<std::size_t>(count));
  std::ranges::transform(lots.begin(), lots.begin() + count, gpus.begin(), &Lot::id);
  return gpus;
}

}  // namespace

Replica replica_on(const Fit& fit, NodeId node, std::vector<std::size_t> gpus, KindId kind,
                   int start) {
  Replica replica{node, fit.shape().host, std::move(gpus)};
  std::ranges::sort(replica.gpus);
  if (const MigProfile* slice = fit.slice_of(kind)) {
    const MigProfile* first = fit.cluster().kinds[kind].mig.data();
    replica.slice = {static_cast<std::size_t>(slice - first), start};
  } else {
    replica.part = fit.part_of(kind);
  }
  return replica;
}

Rank Seater::rank(const Room& room, double cost, const Fit& fit, std::size_t pool, GpuPart left) {
  if (policy_ == nullptr) return {left.value};
  after_ = room;
  after_.host.add(fit.shape().host, -1);
  if (const int count = fit.shape().gpu_count(); count > 0)
    after_.pools[pool].take(left, fit.part_of(room.pools[pool].kind), count);
  return policy_->rank(cost, after_);
}

Option Seater::best_option(const Room& room, double cost, const Fit& fit, int replicas) {
  const int count = fit.shape().gpu_count();
  if (count == 0) return {0, rank(room, cost, fit, 0, {})};
  Option best;
  for (std::size_t index = 0; index < room.pools.size(); ++index) {
    const Pool& pool = room.pools[index];
    const GpuPart part = fit.part_of(pool.kind);
    if (!part.any()) continue;
    if (fit.slice_of(pool.kind)) {
      consider_slices(room, pool, fit, best);
      continue;
    }
    GpuPart previous;
    for (const GpuPart left : pool.parts) {
      if (left >= part && left != previous)
        keep_better(best, {0, rank(room, cost, fit, index, left), pool.kind, {left}});
      previous = left;
    }
    if (pool.whole < count) continue;
    const int strain = part == pool.one() ? strain_of(pool, count * replicas) : 0;
    keep_better(best, {strain, rank(room, cost, fit, index, pool.one()), pool.kind, {pool.one()}});
  }
  return best;
}

std::int64_t Seater::seat(const Fit& fit, NodeId node, int replicas, Stock& stock,
                          Placement& placement) {
  const Cluster& cluster = fit.cluster();
  const int each = fit.shape().gpu_count();
  std::int64_t score = 0;
  for (; each == 0 && replicas > 0; --replicas)
    stock.take(cluster, placement.emplace_back(Replica{node, fit.shape().host}));
  while (replicas > 0) {
    const Room room = room_of(cluster, node, stock);
    const Option option = best_option(room, policy_ ? policy_->cost(room) : 0, fit, replicas);
    // Whole GPUs are chosen for all the replicas together, to keep them on one island.
    const bool whole = fit.part_of(option.kind) == cluster.kinds[option.kind].whole();
    const std::vector<std::size_t> gpus =
        name_gpus(cluster.nodes[node], stock, option, each, whole ? replicas : 1);
    for (auto first = gpus.begin(); first != gpus.end(); first += each, --replicas) {
      const Replica& replica = placement.emplace_back(
          replica_on(fit, node, {first, first + each}, option.kind, option.start));
      stock.take(cluster, replica);
      if (!replica.slice && !fit.shape().stacks) stock.gpus[replica.gpus[0]].left = {};
      score += option.rank.score;
    }
  }
  return score;
}

}  // namespace allot
