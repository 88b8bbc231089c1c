#pragma once

#include <vector>

#include "host/confine/device_filter.hpp"
#include "host/gpu/inventory.hpp"

// The device nodes through which a process reaches a GPU.

namespace allot {

inline constexpr unsigned nvidia_major = 195;

// The rules for a process that was given no GPU.
DeviceRules no_gpu_devices();
// Admits nvidiactl and these GPUs.
DeviceRules rules_for(const std::vector<unsigned>& minors);
// The two nodes that open one MIG slice, which are made if they are missing. None if the kernel has
// no such devices.
std::vector<DeviceNumber> provide_slice_nodes(unsigned gpu_minor, const MigSlice& slice);

}  // namespace allot
