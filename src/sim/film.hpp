#pragma once

#include <nlohmann/json.hpp>

#include "sim/simulator.hpp"

namespace allot {

// A replay with what the dashboard needs to show it: how things stood at evenly spaced times, its
// reports, and its jobs' events.
struct Film {
  Replay replay;
  Json views;
};

Film film(const Scenario& scenario, ReplayOptions options);

}  // namespace allot
