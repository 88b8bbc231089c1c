#pragma once

#include <string>
#include <vector>

#include "host/gpu/mps.hpp"
#include "host/gpu/sensor.hpp"
#include "host/site.hpp"

// The means of holding a share to its memory. The driver's limit and MPS refuse an allocation;
// watching stops the job afterwards, and stands behind both.

namespace allot {

// For each means, why it is not used on one GPU; empty if it is.
struct Means {
  std::string no_driver_limit;
  std::string no_mps;
  std::string no_watching;
};

// Those that are worth trying. The first two may yet fail.
Means means_for(const Site& site, std::size_t gpu);

// What one share is to be held by.
struct ShareOrder {
  Means means;
  Mib size;
  std::string gpu_uuid;
  MpsDaemon daemon;  // its cgroup is the job's
};

struct ShareHold {
  Means means;  // with the failures
  std::string enforced;
  std::vector<std::string> variables;
  std::string mps_folder;
};

// These may stall. `hold_share` takes the strongest means that works.
ShareHold hold_share(Sensor& gpu, const ShareOrder& order);
void lift_driver_limit(Sensor& gpu, const Cgroup& cgroup);
// Why the driver cannot limit the cgroups beneath `root`; empty if it can.
std::string try_driver_limit(Sensor& gpu, const Cgroup& root);

}  // namespace allot
