#pragma once

#include <string>
#include <vector>

#include "spec/question.hpp"

namespace allot {

// Why a job waits, in one line. It copies nothing, so it can be asked of every job.
std::string wait_reason(const Question& question, JobId id, const JobSpec* spec = nullptr);

// All that can be said of a waiting job: `reason`, `cause`, `refusal`, `notes`, `place`, `estimate`
// and `advice`. docs/simulator.md describes them.
Json waiting_answer(const Question& question, JobId id, const JobSpec& spec);
// The same for a job that is not submitted, with its `outcome`: starts, evicts, waits or rejected.
// REQUIRES: no job has this id.
Json dry_run_answer(const Question& question, JobId id, const JobSpec& spec);

// What follows an answer's `reason` when it is printed.
std::vector<std::string> answer_lines(const Json& answer);

// What an evicted job is told. `rule` is the journal's word.
std::string eviction_sentence(const std::string& beneficiary, const std::string& rule);

}  // namespace allot
