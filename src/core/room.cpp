#include "core/room.hpp"

#include <algorithm>

namespace allot {
namespace {

void measure_islands(const Node& node, const Stock& stock, Pool& pool) {
  const auto apart = [&](const Gpu& gpu) {
    return gpu.island != node.gpus[0].island || gpu.numa != node.gpus[0].numa;
  };
  if (std::ranges::none_of(node.gpus, apart)) {
    pool.joined = pool.near = pool.whole;
    return;
  }
  for (const Gpu& centre : node.gpus) {
    int joined = 0;
    int near = 0;
    for (std::size_t index = 0; index < node.gpus.size(); ++index) {
      const Gpu& gpu = node.gpus[index];
      if (gpu.kind != pool.kind || gpu.island != centre.island) continue;
      if (stock.gpus[index] != GpuStock{pool.one()}) continue;
      ++joined;
      near += gpu.numa == centre.numa ? 1 : 0;
    }
    pool.joined = std::max(pool.joined, joined);
    pool.near = std::max(pool.near, near);
  }
}

}  // namespace

MilliGpus Pool::free() const {
  MilliGpus total = one_gpu * whole;
  for (const GpuPart part : parts) total += in_thousandths(part);
  return total;
}

void Pool::add(GpuPart left) {
  if (left == one()) {
    ++whole;
  } else if (left.any()) {
    parts.insert(std::ranges::upper_bound(parts, left), left);
  }
}

void Pool::take(GpuPart left, GpuPart part, int count) {
  if (left == one()) {
    whole -= count;
  } else {
    parts.erase(std::ranges::find(parts, left));
  }
  add(left - part);  // only whole GPUs are taken several at a time, and they leave nothing
}

MilliGpus Room::free_gpus() const {
  MilliGpus total;
  for (const Pool& pool : pools) total += pool.free();
  return total;
}

Room room_of(const Cluster& cluster, NodeId node, const Stock& stock) {
  Room room{stock.host, {}};
  for (std::size_t index = 0; index < stock.gpus.size(); ++index) {
    const Gpu& gpu = cluster.nodes[node].gpus[index];
    if (!gpu.offered) continue;
    auto pool = std::ranges::find(room.pools, gpu.kind, &Pool::kind);
    if (pool == room.pools.end())
      pool = room.pools.insert(pool, {gpu.kind, cluster.kinds[gpu.kind].thousandth()});
    ++pool->size;
    const auto [left, cut] = stock.gpus[index];
    if (cut == 0) {
      pool->add(left);
    } else if (left == pool->one()) {
      pool->cuts.insert(std::ranges::upper_bound(pool->cuts, cut), cut);
    }
  }
  for (Pool& pool : room.pools) measure_islands(cluster.nodes[node], stock, pool);
  return room;
}

}  // namespace allot
