#pragma once

#include <list>
#include <span>
#include <string>
#include <vector>

#include "kube/dra/inventory.hpp"
#include "kube/dra/slice.hpp"

namespace allot::kube::dra {

// The physical GPUs behind one pool's devices on one node.
struct GpuGroup {
  struct Entry {
    PhysicalGpu gpu;  // without its island, which is numbered over all the node's pools
    std::string pcie_root;
  };

  std::list<Entry> entries;  // devices point into it
};

// Also sets each device's draws. REQUIRES: their counters are resolved.
GpuGroup group_gpus(std::span<Device* const> devices);

// What a share that consumes this much of each capacity takes of a GPU, of which the whole device
// takes `whole`.
MilliGpus part_of_share(const Device& device, MilliGpus whole, std::span<const Quantity> consumed);
// Of all GPUs. `consumed` is ignored unless the device is shareable.
MilliGpus gpus_drawn(const Device& device, std::span<const Quantity> consumed);

}  // namespace allot::kube::dra
