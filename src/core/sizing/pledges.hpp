#pragma once

#include "core/placer.hpp"
#include "core/sizing/sketch.hpp"

namespace allot {

// Places that are kept for promised jobs that cannot start yet. Until its time, a pledged place is
// open to jobs that will be gone by then, and to those that can be evicted in its allowance.

// When the job is gone for certain, if it starts now or has. Only a promise makes an estimate
// count.
Time binding_end(const State& state, const Job& job);
// When the first pledge begins that does not overlap a job which finishes at `finish`.
Time next_pledge(const State& state, const Job& job, Time finish);
// Whether a job that is gone at `ends` must leave the pledge its place and its room.
bool is_bound_by(const Pledge& pledge, const Job& job, Time ends);
// Leaves of a node's stock only what such a job may take.
void keep_off_pledges(const State& state, const Job& job, Time ends, NodeId node, Stock& stock);
// Whether the queues will still have room for all pledges if the job has `charge`.
bool leaves_pledged_room(const State& state, const Job& job, const Charge& charge,
                         std::optional<Time> ends = {});
// Both, for a whole placement in place of what the job is planned to have.
bool leaves_pledges(const State& state, const Job& job, const Placement& placement, Time ends);

// A pledge that gets the waiting job done by `deadline`, as late as can be so that it takes
// nobody's turn; or, with none, as soon as can be.
std::optional<Pledge> find_pledge(const State& state, Placer& placer, const Job& job,
                                  std::optional<Time> deadline);
// Whether its GPUs are still in service, and not reserved.
bool is_intact(const State& state, const Job& job, const Pledge& pledge);
// The job on its pledged place, with all lifted out who must leave for that; none if some cannot.
std::optional<Sketch> redeem(const State& state, const Job& job, const Pledge& pledge);

}  // namespace allot
