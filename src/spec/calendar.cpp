#include "spec/calendar.hpp"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "spec/instants.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::optional<absl::TimeZone> zone_named(const std::string& name) {
  if (name == local_zone) return absl::LocalTimeZone();
  absl::TimeZone zone;
  // The library would take any path.
  const bool is_name = !name.starts_with('/') && name.find_first_of(".:") == std::string::npos;
  return is_name && absl::LoadTimeZone(name, &zone) ? std::optional(zone) : std::nullopt;
}

class WeeklyHours final : public Hours {
 public:
  WeeklyHours(Timetable timetable, absl::TimeZone zone, Millis origin)
      : timetable_(std::move(timetable)), zone_(zone), origin_(origin) {}

  Opening window(Time at) const override {
    const absl::CivilDay today =
        absl::ToCivilDay(absl::FromUnixMillis((at + origin_).value), zone_);
    const absl::CivilSecond monday = absl::PrevWeekday(today + 1, absl::Weekday::monday);
    std::optional<Opening> found;
    // The hour that the clocks skip can be all of a shift, or all that parts two.
    for (std::int64_t week = -2; week <= 3; ++week) {
      for (const Shift& shift : timetable_) {
        const Opening span{instant(monday + week * week_seconds + shift.from),
                           instant(monday + week * week_seconds + shift.until)};
        if (span.from == span.until) continue;
        if (found && found->until < span.from && found->until > at) return *found;
        found = found && found->until >= span.from ? Opening{found->from, span.until} : span;
      }
    }
    return found.value_or(Opening{at, end_of_time});
  }

  Millis longest() const override {
    std::int64_t seconds = 0;
    for (const Shift& shift : timetable_) seconds = std::max(seconds, shift.until - shift.from);
    return {seconds * 1000};
  }

 private:
  Time instant(absl::CivilSecond time) const {
    return Millis{absl::ToUnixMillis(absl::FromCivil(time, zone_))} - origin_;
  }

  Timetable timetable_;
  absl::TimeZone zone_;
  Millis origin_;
};

}  // namespace

std::string read_time_zone(const Value& value) {
  std::string name = read_name(value);
  if (lower(name) == "utc") return "UTC";
  if (name == local_zone || !zone_named(name)) {
    value.fail(
        "is not a time zone of this machine's tz database (package tzdata), such as Europe/Berlin "
        "or America/New_York");
  }
  return name;
}

Millis read_calendar_instant(const Value& value) {
  Value part = value;
  const std::string text(trim(value.as_text()));
  if (text.find_first_not_of("0123456789") != 4 || text.size() < 10 || text[4] != '-')
    value.fail("is not a date and time, such as 2027-03-27 09:00");
  const std::size_t space = text.rfind(' ');
  const bool named = space != std::string::npos && text.find('/', space) != std::string::npos;
  std::string zone = "UTC";
  if (named) {
    part.text = text.substr(space + 1);
    zone = read_time_zone(part);
  }
  part.text = named ? text.substr(0, space) : text;
  if (part.text.find(':') == std::string::npos) part.text += " 00:00";
  const bool has_offset = part.text.find_first_of("+-zZuU", 10) != std::string::npos;
  if (has_offset && named) value.fail("has both an offset and a time zone");
  if (!has_offset) part.text += " UTC";
  const Millis in_utc = read_instant(part, default_replay_origin, {});
  const absl::CivilSecond written =
      absl::ToCivilSecond(absl::FromUnixMillis(in_utc.value), absl::UTCTimeZone());
  return {
      absl::ToUnixMillis(absl::FromCivil(written, zone_named(zone).value_or(absl::UTCTimeZone())))};
}

std::shared_ptr<const Hours> hours_in(const Timetable& timetable, const std::string& zone,
                                      Millis origin) {
  if (timetable.empty() || timetable[0].until - timetable[0].from >= week_seconds) return nullptr;
  return std::make_shared<WeeklyHours>(timetable, zone_named(zone).value_or(absl::UTCTimeZone()),
                                       origin);
}

}  // namespace allot
