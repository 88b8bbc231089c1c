#pragma once

#include <optional>

#include "core/state.hpp"

namespace allot {

// What counts on a running job to be gone by its time limit.
struct Reliance {
  enum class Kind { pledge, reservation, hours, hold };

  Kind kind;
  std::int64_t id = 0;  // of the waiting job, or of the reservation
  Time from;            // when it needs the place
};

// The first of those, in the order of their kinds, that the job would delay with this limit.
std::optional<Reliance> delayed_by_extension(const State& state, JobId id,
                                             std::optional<Millis> limit);

}  // namespace allot
