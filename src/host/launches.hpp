#pragma once

#include <string>
#include <vector>

#include "host/record.hpp"

// What a job's processes are started with, by its record.

namespace allot {

// What the job's present attempt runs.
Launch launch_for(const JobRecord& job);
// The file that a job's `output` names; empty if it has none.
std::string output_path(const JobRecord& job);
// That of all its processes.
std::vector<std::string> common_environment(const JobRecord& job);

}  // namespace allot
