#pragma once

#include <string>

#include "host/gpu/gpu_settings.hpp"

namespace allot {

// By the configuration, or else by NVIDIA's catalogue. One that neither knows is only recorded.
XidResponse response_to(int xid, const GpuSettings& settings);
// "Xid 79 (it has fallen off the bus)"
std::string describe_xid(int xid);

}  // namespace allot
