#pragma once

#include <optional>
#include <string>

#include "spec/json.hpp"

namespace allot {

inline constexpr Millis one_hour{3'600'000};
inline constexpr Millis one_day = one_hour * 24;

// A journal's hours and days: those of this machine's time zone or, in a replay, from its start.
struct Calendar {
  std::optional<Millis> origin;  // since 1970; a replay has none

  // The first that begins after `t`.
  Time next_hour(Time t) const;
  Time next_day(Time t) const;
  bool begins_day(Time t) const { return day_of(t) != day_of(t - Millis{1}); }
  // "2027-03-01", or "day 3".
  std::string day_of(Time t) const;
  // In UTC; null in a replay.
  Json date_time(Time t) const;
};

}  // namespace allot
