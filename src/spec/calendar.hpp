#pragma once

#include <memory>
#include <string>

#include "core/hours.hpp"
#include "spec/timetable.hpp"

namespace allot {

// A replay's t = 0 unless it says otherwise, since 1970: Monday 2024-01-01, 00:00 UTC.
inline constexpr Millis default_replay_origin{1'704'067'200'000};

// Stands for the zone of the machine that allot runs on.
inline constexpr const char* local_zone = "localtime";

// A name of the tz database, such as Europe/Berlin.
std::string read_time_zone(const Value& value);
// "2027-03-27 09:00", since 1970. It is in UTC unless it has an offset or a zone's name after it.
Millis read_calendar_instant(const Value& value);

// The timetable by the clocks of a zone, for a driver whose time begins at `origin`, since 1970.
// Null if it covers all the week.
//
// A time that the clocks skip is the instant at which they do. One that they repeat is its first.
std::shared_ptr<const Hours> hours_in(const Timetable& timetable, const std::string& zone,
                                      Millis origin);

}  // namespace allot
