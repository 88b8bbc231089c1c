#pragma once

#include <optional>
#include <vector>

#include "core/plan.hpp"
#include "core/state.hpp"

namespace allot {

// Questions that drivers ask of the scheduler's state. None of them changes it.

// Parents stand before their children.
std::vector<QueueReport> queue_reports(const State& state, Time now);

// The jobs that are on a node, or on one of its GPUs, by id.
std::vector<JobId> jobs_on(const State& state, const Target& target);
// Those that have resources or a claim anywhere, by id.
std::vector<JobId> placed_jobs(const State& state);
bool in_service(const State& state, const Target& target);
// The waiting job that claims or holds it.
std::optional<JobId> kept_for(const State& state, const Target& target);

// `past`, with what the job has saved of its estimate and where it stands with its deadline.
Past past_of(const State& state, JobId id, Past past);

// The reservations that are not over.
std::vector<Booking> bookings(const State& state, Time now);

// As much of the job's request as admission goes by.
JobRequest request_like(const State& state, const Job& job, const Needs& needs);

}  // namespace allot
