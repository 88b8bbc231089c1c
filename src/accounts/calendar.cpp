#include "accounts/calendar.hpp"

#include <ctime>
#include <nlohmann/json.hpp>

#include "spec/instants.hpp"
#include "spec/units.hpp"

namespace allot {

Time Calendar::next_hour(Time t) const {
  Millis local = t;
  if (origin) {
    const std::time_t seconds = (*origin + t).value / 1000;
    std::tm fields{};
    local += *origin + Millis{localtime_r(&seconds, &fields)->tm_gmtoff * 1000};
  }
  return t + one_hour - Millis{local.value % one_hour.value};
}

// Some days have 23 hours or 25, and some no midnight.
Time Calendar::next_day(Time t) const {
  const std::string today = day_of(t);
  while (day_of(t) == today) t = next_hour(t);
  return t;
}

std::string Calendar::day_of(Time t) const {
  if (!origin) return "day " + std::to_string((t + one_day).value / one_day.value);
  const std::string text = format_local_time(*origin + t);
  return text.substr(0, text.find(' '));
}

Json Calendar::date_time(Time t) const {
  return origin ? Json(format_date_time(*origin + t)) : Json();
}

}  // namespace allot
