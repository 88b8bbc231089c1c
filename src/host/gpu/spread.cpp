#include "host/gpu/spread.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace allot {
namespace {

using GpuIndices = std::set<std::size_t>;

struct Division {
  std::size_t groups = 0;   // that the GPUs are in
  std::size_t largest = 0;  // of all the machine's groups
};

Division divide(const GpuIndices& gpus, const Inventory& inventory, int GpuDevice::* group) {
  std::set<int> used;
  for (const std::size_t gpu : gpus) used.insert(inventory.gpus[gpu].*group);
  Division division{used.size()};
  std::map<int, std::size_t> sizes;
  for (const GpuDevice& gpu : inventory.gpus) {
    if (gpu.unavailable.empty()) division.largest = std::max(division.largest, ++sizes[gpu.*group]);
  }
  return division;
}

std::string spread_of(const GpuIndices& gpus, const Inventory& inventory) {
  const Division islands = divide(gpus, inventory, &GpuDevice::island);
  if (islands.groups < 2) return "";
  if (islands.largest >= gpus.size()) {
    return fmt::format(
        "Its GPUs {} are on {} NVLink islands, so they talk over PCIe; the machine has an island "
        "of {} GPUs.",
        fmt::join(gpus, ", "), islands.groups, islands.largest);
  }
  const Division numa = divide(gpus, inventory, &GpuDevice::numa);
  if (numa.groups < 2 || numa.largest < gpus.size()) return "";
  return fmt::format(
      "Its GPUs {} are on {} NUMA nodes that no NVLink joins, so they talk through the CPUs; the "
      "machine has a NUMA node with {} GPUs.",
      fmt::join(gpus, ", "), numa.groups, numa.largest);
}

}  // namespace

std::string needless_spread(const JobRecord& job, const Inventory& inventory) {
  GpuIndices gpus;
  std::string spread;
  for (const Grant& grant : job.grants) {
    // A service's replicas do not talk to one another, and MIG slices cannot use NVLink.
    if (job.is_crew()) gpus.clear();
    for (const GpuGrant& gpu : grant.gpus) {
      const std::optional<std::size_t> index = inventory.index_of(gpu.uuid);
      if (index && !grant.slice) gpus.insert(*index);
    }
    if (spread.empty() || !job.is_crew()) spread = spread_of(gpus, inventory);
  }
  return spread;
}

}  // namespace allot
