#pragma once

#include <span>

#include "core/refusal.hpp"

namespace allot {

// The MIG slice that a replica would take in the room, if it would take one.
const MigProfile* slice_in(const Room& room, const Fit& fit);

// What the room lacks for that many replicas. It is `idle` if nothing runs there.
std::vector<Shortfall> shortfalls(const Room& room, const Fit& fit, int replicas, bool idle);
// What these nodes lack for all of a job's roles, taken as one heap.
std::vector<Shortfall> total_shortfalls(const Ledger& ledger, std::span<const NodeId> nodes,
                                        const Form& form, const Fit& fit);

// The jobs that have what is short on these nodes, or that it is kept for.
std::vector<Holder> holders_of(const Ledger& ledger, std::span<const NodeId> nodes, const Fit& fit,
                               const std::vector<Shortfall>& lacks);

}  // namespace allot
