#pragma once

#include <optional>
#include <vector>

#include "spec/scenario.hpp"

namespace allot {

// FGD as its paper describes it: for every pod, every node is scored against every class. It shares
// no logic with the core. The tests hold `--policy fgd` to it, and the benchmark times it.
//
// Returns each pod's node. REQUIRES: a scenario made by `fill`, of single replicas that ask by
// `gpus`, on nodes that each have one model.
std::vector<std::optional<NodeId>> plain_fgd(const Scenario& scenario);

}  // namespace allot
