#pragma once

#include <string>

#include "core/scheduler.hpp"

namespace allot {

// Both return the first fault that they find, or an empty string. What stands before the colon is
// the kind of fault.

// Compares all that the scheduler keeps up step by step with the same worked out from its jobs.
std::string stale_state(const Scheduler& scheduler);

// Tries every waiting job, remembering nothing. REQUIRES: the scheduler has nothing more to do.
std::string missed_action(const Scheduler& scheduler);

}  // namespace allot
