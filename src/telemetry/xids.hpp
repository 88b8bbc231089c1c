#pragma once

#include <string>

#include "spec/monitoring.hpp"

namespace allot {

// By the configuration, or else by NVIDIA's catalogue. One that neither knows is only recorded.
XidResponse response_to(int xid, const XidResponses& stated);
// "Xid 79 (it has fallen off the bus)"
std::string describe_xid(int xid);

}  // namespace allot
