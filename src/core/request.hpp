#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"
#include "core/shape.hpp"

namespace allot {

// All that a job needs of the hardware.
struct Needs {
  std::vector<Shape> roles;  // one, unless it is a gang of unlike parts
  int min_replicas = 0;      // of an elastic job, which has one role; else zero
  std::vector<PartitionId> within;
  std::vector<PartitionId> prefer_within;
  std::vector<Target> shunned;  // the GPUs that other replicas of the same service have shares of

  auto operator<=>(const Needs&) const = default;
};

// When a job saves its work.
struct Checkpoint {
  enum class Kind { none, signal, period };

  Kind kind = Kind::none;
  Millis period;

  bool operator==(const Checkpoint&) const = default;
};

// One of the sizes that a job can run at.
struct Size {
  Needs needs;
  double speed = 1;

  bool operator==(const Size&) const = default;
};

// What the scheduler needs to choose a job's size and to keep its deadline.
struct Terms {
  // The smallest first, which is also the request's `needs`. They are slices of one GPU, or numbers
  // of like replicas. None if the scheduler has no sizes to choose from.
  std::vector<Size> sizes;
  bool listed = false;             // by its owner, so the hardware must have each
  bool pliable = false;            // it may be shrunk and moved once it runs
  std::optional<Millis> estimate;  // at speed 1
  std::optional<Time> deadline;
  // Set by the driver: from each start until the work begins, and from a plan's resize until the
  // job has left its old place. If that takes any time, the job is started anew.
  Millis startup;
  Millis resize_delay;

  bool operator==(const Terms&) const = default;
};

// A job as the core sees it: only what its owner declared.
struct JobRequest {
  JobId id = 0;
  std::string queue;
  Needs needs;
  int priority = 0;
  Time submitted;
  std::optional<Millis> max_wait;
  std::optional<Millis> time_limit;
  std::string user;
  bool preemptible = false;
  Checkpoint checkpoint;
  Millis restart_cost;
  Millis stop_grace;  // the longest that it takes to leave when told
  // Its place by age, if that is not the order of submission. Give it for all jobs, or take it
  // from `take_ranks`.
  std::optional<std::int64_t> rank;
  bool may_evict = true;
  bool may_hold = true;
  Time shielded_until{-end_of_time.value};  // the driver could not evict it before then
  Terms terms;

  bool operator==(const JobRequest&) const = default;
};

// What a job did under an earlier scheduler.
struct Past {
  Millis ran;                      // in runs that are over
  std::optional<Time> stopped_at;  // the end of the last of them
  bool returning = false;          // it was set aside, so this is no arrival
  bool evicted = false;            // and no job has arrived or ended since
  bool from_hold = false;          // of one that runs
  Millis work;                     // what it has saved of its estimate
  bool promised = false;
  bool at_risk = false;  // it was promised, and has been told that this may not hold
};

using ReservationId = std::int64_t;

// GPUs that are kept for a queue, with the queues below it, for a while.
struct Reservation {
  ReservationId id = 0;
  std::string queue;
  int gpus = 0;
  Time from;
  Time until;
  std::vector<FilterId> kind_filters;
};

// A reservation, and the GPUs that are set aside for it.
struct Booking {
  Reservation reservation;
  std::vector<Target> gpus;       // fewer than it asked for, if hardware has gone out of service
  std::vector<JobId> in_the_way;  // others' firm jobs that may still be on them when it begins
};

}  // namespace allot
