#pragma once

#include <string>

#include "host/record.hpp"

namespace allot {

// A sentence, if the job's GPUs are on several NVLink islands or NUMA nodes although the machine
// has one that could hold them all. Empty otherwise.
std::string needless_spread(const JobRecord& job, const Inventory& inventory);

}  // namespace allot
