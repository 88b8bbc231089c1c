#pragma once

#include <string>
#include <vector>

#include "core/diagnosis.hpp"
#include "spec/question.hpp"

namespace allot {

// A diagnosis in one line.
std::string reason_for(const Question& question, const Diagnosis& diagnosis, const JobSpec* spec);

// Sentences on what else bears on a waiting job: what it holds, a hold that has lapsed, and why it
// does not evict those in its way.
std::vector<std::string> notes_on(const Question& question, JobId id, const Diagnosis& diagnosis);

// "a, b and c"
std::string list_jobs(const Question& question, const std::vector<JobId>& jobs);
// "8 GPUs on n-0, n-1"
std::string describe_place(const State& state, const Placement& placement);

}  // namespace allot
