#include <gtest/gtest.h>

#include "spec/calendar.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Value text(const std::string& written) { return {Value::Kind::text, "available", written}; }

// In hours from Monday 00:00.
std::vector<std::pair<double, double>> hours_of(const std::string& written) {
  std::vector<std::pair<double, double>> hours;
  for (const Shift& shift : read_timetable(text(written)))
    hours.emplace_back(static_cast<double>(shift.from) / 3600,
                       static_cast<double>(shift.until) / 3600);
  return hours;
}

TEST(Timetable, IsReadAsPeopleTypeIt) {
  const std::vector<std::pair<std::string, std::vector<std::pair<double, double>>>> rows{
      {"Sat-Sun", {{120, 168}}},
      {"WEEKENDS", {{120, 168}}},
      {"saturday, Sundays", {{120, 168}}},
      {"Fri\u2013Mon", {{96, 192}}},
      {"Mon,Wed 19:00 \u2013 24:00", {{19, 24}, {67, 72}}},
      {"tues and thurs 7pm to 7.30am", {{43, 55.5}, {91, 103.5}}},
      {"Mon 00:00-08:00, 18:00-midnight", {{0, 8}, {18, 24}}},
      {"Mon 12am-12pm; Mon noon-13:00", {{0, 13}}},
      {"Fri 18:00 - Mon 08:00", {{114, 176}}},
      {"Sun 22:00-02:00; Mon 01:00-03:00", {{166, 171}}},
      {"Sun 24:00-02:00", {{0, 2}}},
      {"Thu-Fri 19:00-07:00, Sat-Sun", {{91, 103}, {115, 168}}},
      {"00:00-24:00", {{0, 168}}},
  };
  for (const auto& [written, wanted] : rows) EXPECT_EQ(hours_of(written), wanted) << written;
}

TEST(Timetable, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"Mon-Fry 19:00-07:00", "\"fry\" where a day"},
      {"S", "where a day"},
      {"Mon-", "lacks a day"},
      {"Mon 19:00", "not followed by a dash"},
      {"Mon 19:00-", "lacks a time"},
      {"Mon 19-7", "\"19\" where a time"},
      {"Mon 19:60-20:00", "where a time"},
      {"Mon 24:01-02:00", "where a time"},
      {"Mon 13pm-2am", "where a time"},
      {"Mon 07:00-07:00", "the same time"},
      {"Mon-Fri 18:00-Sat 08:00", "begin on just one"},
      {" ", "has no hours"},
  };
  for (const auto& [written, wanted] : rows) {
    try {
      read_timetable(text(written));
      ADD_FAILURE() << written;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(wanted), std::string::npos) << error.what();
    }
  }
}

// Berlin's clocks skip 02:00 to 03:00 on 28 March 2027, and repeat that hour on 31 October.
std::string window_in_berlin(const std::string& hours, const std::string& at) {
  const Millis origin{123'456};
  const Opening span = hours_in(read_timetable(text(hours)), "Europe/Berlin", origin)
                           ->window(read_calendar_instant(text(at)) - origin);
  return format_date_time(span.from + origin).substr(5, 11) + " " +
         format_date_time(span.until + origin).substr(5, 11);
}

TEST(Hours, FollowTheClocksInSpring) {
  EXPECT_EQ(window_in_berlin("19:00-07:00", "2027-03-27 12:00"), "03-27T18:00 03-28T05:00");
  EXPECT_EQ(window_in_berlin("19:00-07:00", "2027-03-28 05:00"), "03-28T17:00 03-29T05:00");
  EXPECT_EQ(window_in_berlin("Sun 02:30-04:00", "2027-03-27"), "03-28T01:00 03-28T02:00");
  EXPECT_EQ(window_in_berlin("Sun 02:10-02:50", "2027-03-22"), "04-04T00:10 04-04T00:50");
  EXPECT_EQ(window_in_berlin("Sun 01:00-02:00, 03:00-04:00", "2027-03-27"),
            "03-28T00:00 03-28T02:00");
}

TEST(Hours, FollowTheClocksInAutumn) {
  EXPECT_EQ(window_in_berlin("19:00-07:00", "2027-10-31 02:00"), "10-30T17:00 10-31T06:00");
  EXPECT_EQ(window_in_berlin("Sun 01:00-02:30", "2027-10-30"), "10-30T23:00 10-31T00:30");
  EXPECT_EQ(window_in_berlin("Sun 01:00-02:30", "2027-10-31 01:10"), "11-07T00:00 11-07T01:30");
}

TEST(Hours, ThatCoverTheWeekAreNone) {
  EXPECT_EQ(hours_in(read_timetable(text("Wed-Tue")), "UTC", {}), nullptr);
}

}  // namespace
}  // namespace allot
