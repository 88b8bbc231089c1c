#pragma once

#include <string>
#include <vector>

#include "spec/job.hpp"

namespace allot {

// What looks like a slip in a job that is to run on this machine, in sentences. The job would show
// it only when it starts, perhaps hours later. None is a reason to refuse the job: the file may be
// there by then, and the braces may be meant.
std::vector<std::string> slips_in(const JobSpec& job);

}  // namespace allot
