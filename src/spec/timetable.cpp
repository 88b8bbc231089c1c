#include "spec/timetable.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "spec/text.hpp"

namespace allot {
namespace {

using Days = std::bitset<7>;

constexpr std::string_view clock_digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::array<std::string_view, 7> day_names{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

// In lower case, with one spelling for each dash and each separator.
std::string plain(std::string_view written) {
  std::string text = " " + lower(written) + " ";
  for (const auto& [from, to] :
       std::to_array<std::pair<std::string_view, std::string_view>>({{"\u00a0", " "},
                                                                     {"\u202f", " "},
                                                                     {"\t", " "},
                                                                     {"\u2010", "-"},
                                                                     {"\u2011", "-"},
                                                                     {"\u2013", "-"},
                                                                     {"\u2014", "-"},
                                                                     {"\u2212", "-"},
                                                                     {" to ", "-"},
                                                                     {" and ", " "},
                                                                     {"&", " "},
                                                                     {",", " "},
                                                                     {"every day", "daily"}})) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at))
      text.replace(at, from.size(), to);
  }
  return text;
}

// Reads days, then the times on those days, and so on.
class Reader {
 public:
  Reader(const Value& value, std::string_view text) : value_(&value), text_(plain(text)) {
    drop(0);
  }

  void read_into(Timetable& shifts) {
    if (text_.empty()) fail("is empty");
    while (!text_.empty()) {
      const Days days = at_time() ? ~Days() : read_days();
      if (!at_time()) add(days, {0, day_seconds}, shifts);
      while (at_time()) add(days, read_times(days), shifts);
    }
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    value_->fail(problem + R"(; hours look like "Mon-Fri 19:00-07:00" or "Sat-Sun")");
  }
  void drop(std::size_t size) { text_.erase(0, text_.find_first_not_of(' ', size)); }
  bool skip(std::string_view start) {
    if (!text_.starts_with(start)) return false;
    drop(start.size());
    return true;
  }
  std::string word() const { return text_.substr(0, text_.find_first_not_of(letters)); }
  bool at_time() const {
    return text_.find_first_of(clock_digits) == 0 || word() == "midnight" || word() == "noon";
  }

  std::size_t read_day() {
    const std::string name = word();
    const auto* day = std::ranges::find_if(day_names, [&](std::string_view full) {
      return name.size() >= 2 && (full.starts_with(name) || name == std::string(full) + "s");
    });
    if (text_.empty()) fail("lacks a day after its dash");
    if (day == day_names.end())
      fail("has " + in_quotes(name.empty() ? trim(text_) : name) + " where a day should be");
    drop(name.size());
    return static_cast<std::size_t>(day - day_names.begin());
  }

  Days read_days() {
    Days days;
    while (!text_.empty() && !at_time()) {
      if (skip("daily") || skip("always")) {
        days.set();
      } else if (skip("weekdays")) {
        days |= 0b001'1111;
      } else if (skip("weekends") || skip("weekend")) {
        days |= 0b110'0000;
      } else {
        std::size_t day = read_day();
        const std::size_t last = skip("-") ? read_day() : day;
        for (days.set(day); day != last; days.set(day)) day = (day + 1) % days.size();
      }
    }
    return days;
  }

  std::int64_t read_clock() {
    if (skip("midnight")) return 0;
    if (skip("noon")) return day_seconds / 2;
    const std::string written = text_.substr(0, text_.find_first_not_of("0123456789:."));
    if (written.empty()) fail("lacks a time after its dash");
    drop(written.size());
    const std::vector<std::string> parts = split(written, ":.");
    const bool afternoon = skip("pm");
    const bool twelve_hours = afternoon || skip("am");
    std::array<std::int64_t, 3> fields{};
    // A bare "7" could be the morning or the evening.
    bool valid = parts.size() <= fields.size() && parts.size() >= (twelve_hours ? 1U : 2U);
    for (std::size_t index = 0; valid && index < parts.size(); ++index) {
      valid = parts[index].size() == 2 || (index == 0 && parts[index].size() == 1);
      if (valid) fields.at(index) = std::stoi(parts[index]);
    }
    auto [hours, minutes, seconds] = fields;
    valid &= minutes < 60 && seconds < 60 && (!twelve_hours || (hours >= 1 && hours <= 12));
    if (twelve_hours) hours = hours % 12 + (afternoon ? 12 : 0);
    const std::int64_t time = (hours * 60 + minutes) * 60 + seconds;
    if (!valid || time > day_seconds)
      fail("has " + in_quotes(written) + " where a time of day should be");
    return time;
  }

  // From the start of each of the days.
  Shift read_times(const Days& days) {
    const std::int64_t from = read_clock();
    if (!skip("-")) fail("has a time that is not followed by a dash and the end");
    if (at_time() || text_.empty()) {
      const std::int64_t until = read_clock();
      if (until == from) fail("begins and ends at the same time; for whole days, give only days");
      if (from == day_seconds && until == 0) fail("begins and ends at midnight");
      return {from, until < from ? until + day_seconds : until};
    }
    if (days.count() != 1) fail("ends on a certain day, so it must begin on just one");
    std::size_t later = read_day();
    std::int64_t until = read_clock();
    for (; !days[later]; later = (later + days.size() - 1) % days.size()) until += day_seconds;
    return {from, until <= from ? until + week_seconds : until};
  }

  static void add(const Days& days, const Shift& times, Timetable& shifts) {
    for (std::size_t day = 0; day < days.size(); ++day) {
      const auto from = (static_cast<std::int64_t>(day) * day_seconds + times.from) % week_seconds;
      if (days[day]) shifts.push_back({from, from + times.until - times.from});
    }
  }

  const Value* value_;
  std::string text_;
};

Timetable merged(Timetable shifts) {
  std::ranges::sort(shifts);
  Timetable all;
  for (const Shift& shift : shifts) {
    if (all.empty() || shift.from > all.back().until) all.push_back(shift);
    all.back().until = std::max(all.back().until, shift.until);
  }
  while (all.size() > 1 && all.back().until >= all.front().from + week_seconds) {
    all.back().until = std::max(all.back().until, all.front().until + week_seconds);
    all.erase(all.begin());
  }
  return all;
}

}  // namespace

Timetable read_timetable(const Value& value) {
  constexpr std::size_t most_bytes = 1000;
  constexpr std::size_t most_shifts = 1000;
  Timetable shifts;
  for (const Value& item : value.kind == Value::Kind::text ? std::vector{value} : value.as_list()) {
    if (item.as_text().size() > most_bytes)
      item.fail("is too long for hours: the limit is 1000 bytes");
    for (const std::string& text : split(item.text, ";|")) Reader(item, text).read_into(shifts);
    if (shifts.size() > most_shifts) value.fail("has more than the limit of 1000 spans a week");
  }
  if (shifts.empty()) value.fail("has no hours; leave it out for a node that is always available");
  return merged(std::move(shifts));
}

}  // namespace allot
