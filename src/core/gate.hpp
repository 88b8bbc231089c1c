#pragma once

#include "core/state.hpp"

namespace allot {

// Why the queues do not let a job have more.
struct Barrier {
  Bar bar;
  std::optional<JobId> holder;  // there is room, but this job holds it
  bool passing = false;         // there is room once the jobs that are leaving have left
};

// What keeps the job from adding `charge` to what it has, once the evictions under way are done.
// For a job that is claiming, the charge is in place of its claim.
std::optional<Barrier> planned_barrier(const State& state, const Job& job, const Charge& charge);
// The same, for this very instant.
std::optional<Barrier> barrier(const State& state, const Job& job, const Charge& charge);

// Quick bounds on the GPUs that a queue's next job may have. A holder may have more.
struct Leeway {
  GpuUnits preemptible{unlimited};
  GpuUnits firm{unlimited};
  GpuUnits firm_by_evicting{unlimited};
  // Whether there is room that such a job could come to hold.
  bool unheld_limit = false;
  bool unheld_firm_room = false;
};

Leeway leeway_of(const State& state, QueueId leaf, int priority);

}  // namespace allot
