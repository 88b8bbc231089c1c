#pragma once

#include <vector>

#include "host/diagnostic.hpp"
#include "host/gpu/patrol.hpp"

// The lines of `allot check` that are about GPUs.

namespace allot {

// How shares are held, and what is done about outsiders and faults. `patrol` is null with pretend
// GPUs.
std::vector<Diagnostic> watch_diagnostics(const Site& site, const Patrol* patrol);
// How a user might start a process outside any job's device filter. `fenced`: logins are.
std::vector<Diagnostic> ways_round_the_filter(bool fenced);

}  // namespace allot
