#pragma once

#include <optional>
#include <string>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot {

// Instants as people give them. All are times since 1970.

// "now"; a duration from now ("2h", "+2h"); a time of day ("09:00"), the next one after `after`; or
// a date and time ("2027-03-01 09:00"). The last two are local unless they have Z or an offset.
Millis read_instant(const Value& value, Millis now, Millis after);

// "now", "today" or "yesterday"; a duration ago ("7d", "-7d", "7d ago"); a month ("2027-03"); the
// last such time of day; or a date, with or without a time. A day or a month means its beginning.
Millis read_past_instant(const Value& value, Millis now);

struct Window {
  Millis from;
  Millis until;
};

// A span of time that is not over. Without `from` it begins now.
Window read_window(const std::optional<Value>& from, const Value& until, Millis now);

// "2027-03-01 09:00:00", in local time.
std::string format_local_time(Millis instant);

}  // namespace allot
