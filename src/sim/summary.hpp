#pragma once

#include <string>
#include <vector>

#include "sim/simulator.hpp"

namespace allot {

// One line for each of the scenario's expectations that the replay did not meet.
std::vector<std::string> unmet_expectations(const Scenario& scenario, const Replay& replay);

// What `allot sim --json` prints.
Json summarise(const Scenario& scenario, const Replay& replay, PolicyName policy);

}  // namespace allot
