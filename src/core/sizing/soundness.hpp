#pragma once

#include "core/sizing/sketch.hpp"
#include "core/supply.hpp"

namespace allot {

// What must hold of any sketch before it is carried out.

// Whether the queues could keep the job from growing at all.
bool is_gated(const State& state, const Job& job);
// Whether they let it have this in place of what it has in the sketch.
bool queues_allow(const Sketch& sketch, const Job& job, const Charge& charge);
// The power that is left for a job once the sketch is done.
Supply supply_after(const Sketch& sketch, const Access& access);
// The longest that it may take until all of the sketch is done.
Millis lead_of(const Sketch& sketch);
// Whether the queues and budgets allow all growth, its jobs can be resized one after another, and
// every promise still holds.
bool is_sound(const Sketch& sketch);

// An order in which jobs that run can take their new places, each once those before it have left
// their old ones. Those that cannot are left out. The jobs in `gone` count as having left.
std::vector<JobId> order_of_moves(const State& state, std::map<JobId, const Placement*> moves,
                                  const std::vector<JobId>& gone);

}  // namespace allot
