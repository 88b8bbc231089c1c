#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/cluster.hpp"

namespace allot {

using Watts = Amount<struct WattsUnit>;
using BudgetId = std::size_t;

// The most power that some nodes may draw together.
struct Budget {
  std::string name;
  std::vector<NodeId> nodes;  // ascending
  Watts stated;
  Watts usable;  // after headroom
};

// What a node under a budget is taken to draw where nothing is measured.
struct NodePower {
  Watts base;                 // with its GPUs idle
  std::vector<Watts> limits;  // by GPU
};

// A sustained draw. It says nothing of a GPU that was given to a job at `since` or later.
struct PowerReading {
  Watts draw;
  Time since;                // the start of the period that it was measured over
  Time until = end_of_time;  // when it is stale
};

// What a driver has found out. A reading of none takes back the last.
struct PowerNews {
  std::map<Target, std::optional<PowerReading>> gpus;
  std::map<std::string, std::optional<PowerReading>> meters;  // by budget
  std::map<Target, Watts> limits;  // in place of the model's; zero if unknown
};

struct BudgetReport {
  Budget budget;
  Watts draw;             // as it is judged now
  bool measured = false;  // some of that is, and is not a limit
  bool metered = false;
  Watts peak;  // with all its GPUs at their limits
};

}  // namespace allot
