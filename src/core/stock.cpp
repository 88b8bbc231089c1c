#include "core/stock.hpp"

#include <algorithm>

namespace allot {

void Stock::add(const Cluster& cluster, const Replica& replica, int sign) {
  host.add(replica.host, sign);
  for (const std::size_t gpu : replica.gpus) {
    gpus[gpu].left += replica.part * sign;
    gpus[gpu].cut ^= slices_of(cluster, replica);
  }
}

bool Stock::covers(const Cluster& cluster, const Replica& replica) const {
  const auto has = [](auto need, auto free) { return !need.any() || need <= free; };
  return has(replica.host.cpus, host.cpus) && has(replica.host.memory, host.memory) &&
         has(replica.host.disk, host.disk) && host.counters.covers(replica.host.counters) &&
         std::ranges::all_of(replica.gpus, [&](std::size_t index) {
           const GpuStock& gpu = gpus[index];
           if (!replica.slice) return gpu.cut == 0 && gpu.left >= replica.part;
           return gpu.left == cluster.kind_of(replica.node, index).whole() &&
                  (gpu.cut & slices_of(cluster, replica)) == 0;
         });
}

void Stock::meet(const Stock& other) {
  host.cpus = std::min(host.cpus, other.host.cpus);
  host.memory = std::min(host.memory, other.host.memory);
  host.disk = std::min(host.disk, other.host.disk);
  host.counters.meet(other.host.counters);
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    gpus[gpu].left = std::min(gpus[gpu].left, other.gpus[gpu].left);
    gpus[gpu].cut |= other.gpus[gpu].cut;
  }
}

void Stock::restrict_to(bool open, const GpuSet& closed) {
  // A job that asks for no disk still fits on a node whose disk is overdrawn.
  host.cpus = open ? std::max(host.cpus, {}) : Millicores{-1};
  host.memory = std::max(host.memory, {});
  host.disk = std::max(host.disk, {});
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (!open || closed[gpu]) gpus[gpu] = {};
  }
}

}  // namespace allot
