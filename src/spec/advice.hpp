#pragma once

#include "core/rehearsal.hpp"
#include "spec/question.hpp"

namespace allot {

// The smallest changes to a job that would start it now, each tried on a copy of `before`: a list
// of `text`, the job keys to `set`, and whether it `evicts`. Changes are combined only if none does
// by itself. None asks for more of anything, so a job that is within its queue's `max` stays so.
Json advise(const Question& question, const Rehearsal& before, JobId id, const JobSpec& spec);

}  // namespace allot
