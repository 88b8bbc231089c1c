#pragma once

#include "core/state.hpp"

namespace allot {

// When a job with a course finishes at each size, and so which sizes will do.

Course make_course(State& state, const JobRequest& request, const Past& past);
// Its least slice that does not waste the GPU it is on; of a job that is sized by replicas, zero.
std::size_t least_thrifty(const Course& course);
// The largest of its sizes that is not above the placement.
std::size_t size_of(const State& state, const Course& course, const Placement& placement);

// For a job that is adopted on that placement. If the scheduler knew it, its progress goes on.
void resume_course(State& state, Job& job, const Placement& placement,
                   const std::optional<Course>& so_far);

// The least that a change takes: a job that runs must stop first.
Millis least_lead(const State& state, const Job& job);
// If it starts, or is resized or moved, once `lead` has passed. `end_of_time` with no estimate.
Time finish_after_change(const State& state, const Job& job, std::size_t size, Millis lead);
// If it goes on where it runs now. REQUIRES: it has resources.
Time finish_unchanged(const State& state, const Job& job);
// As it is planned to run. REQUIRES: it has a planned place.
Time expected_finish(const State& state, const Job& job);
// When any job with a planned place will have left it, if its estimate is true.
Time known_end(const State& state, const Job& job);

// The time that no change of size may make it miss: its deadline or else the end of its
// `time_limit`, if it is planned to finish by then; or `end_of_time`.
Time target_of(const State& state, const Job& job);
// The smallest size with which it finishes by `target`.
std::optional<std::size_t> floor_for(const State& state, const Job& job, Time target);
// The same for its deadline, within its `time_limit`.
std::optional<std::size_t> deadline_floor(const State& state, const Job& job);
// The smallest with which a job that starts now is done within its `time_limit`; else the smallest.
std::size_t least_within_limit(const State& state, const Job& job);
// Whether after a change to `size` it could still go back to its need, and finish by `target`.
bool can_go_back(const State& state, const Job& job, std::size_t size, Time target);

// Whether the other may be stopped, or its hold passed, for the job's deadline. It then loses no
// work, and no other queue's share is touched.
bool gives_way_to_deadline(const State& state, const Job& other, const Job& job);
// Whether none of what it has can be taken back. Of a promised job that can shrink, only the need
// is firm.
bool is_firm_in_full(const State& state, const Job& job);
// Whether its place is still a draft, or it runs and may be given another size.
bool is_adjustable(const Job& job);
// Whether it may also lose some of that, or be moved.
bool can_yield(const State& state, const Job& job);
// What it has above its need, if it can yield that.
GpuUnits leftover_of(const State& state, const Job& job);

}  // namespace allot
