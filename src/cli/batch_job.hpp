#pragma once

#include <string>
#include <vector>

#include "spec/job.hpp"

namespace allot {

// A job as a Kubernetes batch Job, in JSON. `sources` are the maps of job keys that it was read
// from: only what they state is passed on, so that its queue's defaults apply to the rest. Throws
// InputError for a key that a cluster would not honour.
std::string batch_job(const JobSpec& job, const std::vector<const Value*>& sources);

}  // namespace allot
