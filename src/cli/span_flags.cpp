#include "cli/span_flags.hpp"

#include "os/process.hpp"
#include "spec/instants.hpp"
#include "spec/units.hpp"

namespace allot {

Flag from_flag() {
  return {"--from", "TIME",
          "Such as 7d, 6mo or 1y (ago), yesterday, 2027-03 or 2027-03-01 09:00 (default: the "
          "beginning)"};
}

Flag to_flag() { return {"--to", "TIME", "Likewise; a day means its beginning (default: now)"}; }

std::pair<std::optional<Time>, std::optional<Time>> read_span(const Arguments& arguments,
                                                              std::optional<Millis> origin) {
  const Millis now{wall_clock_ms()};
  const auto read = [&](const std::optional<Value>& value) -> std::optional<Time> {
    if (!value) return std::nullopt;
    return origin ? read_past_instant(*value, now) - *origin : read_duration(*value);
  };
  const std::optional<Value> last = arguments.value("to");
  const std::optional<Time> from = read(arguments.value("from"));
  std::optional<Time> to = read(last);
  // At noon, the 17:00 of "from 09:00 to 17:00" is today's.
  if (origin && from && last && to <= from && last->text.find(':') <= 2) {
    const Millis next = read_instant(*last, now, now);
    if (format_local_time(next).starts_with(format_local_time(now).substr(0, 10)))
      to = next - *origin;
  }
  if (from && last && to <= from) last->fail("is not after --from; a day means its beginning");
  return {from, to};
}

std::string span_query(const Arguments& arguments) {
  const auto [from, to] = read_span(arguments, Millis{});
  return (from ? "from=" + format_date_time(std::max(*from, {})) + "&" : "") +
         (to ? "to=" + format_date_time(std::max(*to, {})) + "&" : "");
}

}  // namespace allot
