#pragma once

#include <optional>
#include <set>

#include "core/placement.hpp"
#include "core/progress.hpp"

namespace allot {

// Something that will happen. Within one instant, steps go in the order of their kinds, and then
// the scheduler decides.
struct Step {
  enum class Kind { ready, finish, stop, submit, service, event };

  Time at;
  Kind kind;
  std::size_t index;  // of a job, or of one of the scenario's events

  auto operator<=>(const Step&) const = default;
};

using Agenda = std::set<Step>;

// What the simulator knows of a job beyond its outcome.
struct Run {
  Progress progress;
  Placement placement;       // empty unless it has resources
  std::optional<Step> next;  // ready, finish or stop; or when a service is to be tended
  bool killed = false;       // its stop comes before it has saved
};

}  // namespace allot
