#pragma once

#include <optional>
#include <vector>

#include "core/refusal.hpp"
#include "core/state.hpp"

namespace allot {

// Why a job that fits in what is free cannot have it: for power, or for a node's hours.

// Why the budgets let it start on none of these models. With `heed`, what is kept for holds and
// pledges counts as used. Nothing if they let it start, or if it does not fit anyway.
std::optional<PowerShortfall> explain_power(const State& state, const Job& job,
                                            const Models& models, bool heed);
// Why it cannot start, if it could but for the nodes that close too soon.
std::optional<HoursShortfall> explain_hours(const State& state, const Job& job,
                                            const Models& models);
// The same for any hours that those nodes ever have. `idle` has nothing on it.
std::optional<HoursShortfall> explain_short_hours(const State& idle, const Job& job,
                                                  const Models& models);

}  // namespace allot
