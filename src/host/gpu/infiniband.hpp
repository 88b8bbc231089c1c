#pragma once

#include <map>
#include <string>

#include "telemetry/reading.hpp"

namespace allot {

// The errors that InfiniBand adapters have counted, by their NUMA nodes; -1 is none.
using InfinibandErrors = std::map<int, double>;

// Each counter is a call to an adapter's firmware, so it is not for the loop's thread.
InfinibandErrors read_infiniband_errors(const std::string& sysfs);
// Those of the adapters on that NUMA node or, if it has none, of all.
telemetry::Figure errors_near(const InfinibandErrors& errors, int numa);

}  // namespace allot
