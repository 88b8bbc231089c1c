#pragma once

#include <cstdint>
#include <vector>

#include "spec/value.hpp"

namespace allot {

inline constexpr std::int64_t day_seconds = 86'400;
inline constexpr std::int64_t week_seconds = 7 * day_seconds;

// A part of the week by the clock on the wall, in seconds from Monday 00:00. It begins within the
// week, and may end in the next.
struct Shift {
  std::int64_t from = 0;
  std::int64_t until = 0;

  auto operator<=>(const Shift&) const = default;
};

// In order, and none touches another, even round the end of the week.
using Timetable = std::vector<Shift>;

// One text or a list of them: "Mon-Fri 19:00-07:00", "Sat, Sun", "Fri 6pm - Mon 8am".
Timetable read_timetable(const Value& value);

}  // namespace allot
