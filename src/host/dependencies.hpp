#pragma once

#include "host/jobs.hpp"

namespace allot {

// Puts ids in place of the names in the `after` of the last of `batch`, which are being submitted
// together and get the next ids. Returns what would defer that job now, if anything. Throws
// InputError if there is no such job, or if what it waits for can no longer happen.
std::optional<std::string> resolve_after(std::vector<JobSpec>& batch, const Jobs& jobs, Site& site);

// The same for the `after` of a job that has an id. It may name only earlier ones, so that there
// can be no circle.
void resolve_after(JobSpec& job, JobId id, const Jobs& jobs, Site& site);

}  // namespace allot
