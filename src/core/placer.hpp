#pragma once

#include <optional>

#include "core/ledger.hpp"
#include "core/policy.hpp"

namespace allot {

// Finds a place for all of a job's replicas, if one exists. The ledger is left as it was.
//
// Preferred models come first, a gang goes on as few nodes as possible, and the policy chooses
// among what remains.
std::optional<Placement> place(Ledger& ledger, const Policy& policy, JobId job, const Fit& fit);

// How many of the job's replicas there is room for, counted up to the number it needs.
// REQUIRES: `fit` is narrowed to one model.
int count_slots(const Ledger& ledger, const Fit& fit);

}  // namespace allot
