#pragma once

#include <string>
#include <vector>

#include "spec/scenario.hpp"

namespace allot::eval {

// Only nodes with this feature are used, drained or set down.
inline constexpr const char* pool_feature = "allot-eval";

// A node of Slurm's that stands for one of the scenario's.
struct Seat {
  std::string node;
  std::int64_t shards = 0;  // on each GPU
};

// "rack-a": a label as a node's feature.
std::string feature_of(const std::string& label, const std::string& value);

// For each of the scenario's nodes, one with as many GPUs, of the type that `slug` makes of
// its model, and with that type and its labels as features. Throws Unplayable if there is none.
std::vector<Seat> find_seats(const Scenario& scenario);

}  // namespace allot::eval
