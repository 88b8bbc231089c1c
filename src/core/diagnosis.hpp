#pragma once

#include <optional>
#include <vector>

#include "core/scheduler.hpp"

namespace allot {

// The one thing that keeps a job from starting now.
struct Diagnosis {
  enum class Cause {
    never,
    limit,
    lend,
    firm,
    room_held,    // the queues have room, but another job holds it
    hold,         // it fits, but another job holds the place
    reservation,  // it fits, on GPUs that are reserved
    victims,      // jobs that were told to stop have yet to exit
    hardware,     // drained or failed
    resources,
    pause,     // after a start that failed
    promised,  // its deadline is, and a later place is kept for it
    pledge,    // it fits, but would be in the way of such a job
    none,      // the scheduler has yet to come to it
    power,     // it fits, but a budget has too little
    hours,     // the nodes are with their owners, or will be before it is gone
  };

  Cause cause = Cause::none;
  std::optional<Refusal> refusal;
  std::optional<Refusal> barred_model;  // it would fit on another model, but for this
  const Hold* hold = nullptr;
  const Reservation* reservation = nullptr;
  std::optional<JobId> pledged;  // the job itself, or the one that it would be in the way of
  // The victims; else those that have what it lacks, or that the holder waits for.
  std::vector<JobId> in_the_way;
};

// As JSON has it: "room_held".
const char* to_string(Diagnosis::Cause cause);

// It points into the scheduler. REQUIRES: the job has no resources.
Diagnosis diagnose(const Scheduler& scheduler, JobId id);

// Why a waiting job may not evict a running one.
enum class Immunity {
  none,  // it may, but that would not be enough
  firm,
  promised,
  min_runtime,
  shielded,   // the driver could not evict it
  meek,       // the waiting job may evict nobody
  restraint,  // the waiting job was itself evicted
  priority,   // they are in one queue
  own_share,  // the waiting job would take its queue beyond its quota and share
  from_hold,
  their_share,
};

Immunity immunity_of(const State& state, const Job& job, const Job& other);
// Whether the job might expect to evict the other: by priority, or as its queue's due.
bool has_a_case(const State& state, const Job& job, const Job& other);

// A job's place among those that wait in its queue.
struct PlaceInLine {
  std::int64_t position = 1;
  std::int64_t waiting = 0;
  std::optional<JobId> first;
};

PlaceInLine place_in_line(const Scheduler& scheduler, JobId id);

}  // namespace allot
