#pragma once

#include <string>
#include <vector>

#include "spec/job.hpp"
#include "spec/question.hpp"

namespace allot {

// How many replicas of such a job would start now, with no eviction. It is tried on a
// copy of the scheduler. `ranked`: this driver gives each job a rank.
Json replicas_that_fit(const Question& question, JobSpec job, bool ranked);
// The job keys that it goes by.
const std::vector<std::string>& fit_keys();

}  // namespace allot
