#pragma once

#include "core/state.hpp"

namespace allot {

// The life of a hold. Whether a job holds is one of its traits, so the holder must be out of the
// backlog when its hold begins or ends.

// Begins a hold, or replaces the job's own.
void establish(State& state, Hold hold);
// Ends the job's hold, if it has one, and says whether it had.
bool release(State& state, Job& job);
// Ends a hold that has stood for `hold_limit`.
void lapse(State& state, Job& job);

// The holders whose holds do not bind the job.
std::set<JobId> outranked_by(const State& state, const Job& job);
// Notes the holds that a job passes or breaks by getting these replicas, before it has them.
void let_on(State& state, const Job& job, const Placement& placement,
            const std::set<JobId>& outranked);
// Before a job that has a planned place gets this one instead.
void move_on_holds(State& state, const Job& job, const Placement& next);
// Once every job has had its turn: lets guests back onto places that their holders did not take.
void reopen_stuck_holds(State& state);
// Moves each hold to its best place after what has changed. Returns the holders that have nothing
// left to hold.
std::vector<JobId> review_holds(State& state);

}  // namespace allot
