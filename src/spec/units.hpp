#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/amounts.hpp"
#include "core/budget.hpp"
#include "spec/value.hpp"

namespace allot {

// Each reader throws InputError, with an example of what it takes. A decimal comma will do for a
// point, except in "1,500", which could be either 1.5 or 1500.
std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most);
double read_number(const Value& value);
// A number from 0 to `limits::count` with up to three decimals, times a thousand.
std::int64_t read_thousandths(const Value& value);
MilliGpus read_gpus(const Value& value);
Millicores read_cpus(const Value& value);
// "16G", "16 GB", "16Gi" and "16GiB" are all 2^34 bytes. Rounded up to whole MiB.
Mib read_size(const Value& value);
// "90s", "1h30m", "2 days", "01:30:00". A bare number is seconds, but is refused in a flag.
Millis read_duration(const Value& value);
// The same, or "none".
std::optional<Millis> read_optional_duration(const Value& value);
// "2017-10-09 07:01:55", as the time since 1970.
Millis read_date_time(const Value& value);
int read_signal(const Value& value);
// "700W", "20 kW", "1.5MW". A bare number could be either of the first two, and is refused.
Watts read_power(const Value& value);

// Whether the comma or point at `mark` could separate thousands, as in "3,600".
bool may_mark_thousands(std::string_view text, std::size_t mark);

// What these write, the readers above read back exactly.
std::string format_thousandths(std::int64_t amount);
std::string format_size(Mib size);
std::string format_duration(Millis duration);
// Rounded up.
inline Millis in_whole_seconds(Millis span) { return {(span.value + 999) / 1000 * 1000}; }
std::string format_signal(int signal);
std::string format_power(Watts power);

// For people: "79.6 GiB".
std::string approximate_size(Mib size);
// "2026-01-31T12:00:00.000Z", from the time since 1970.
std::string format_date_time(Millis since_1970);

}  // namespace allot
