#include "spec/instants.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr Millis second{1000};

// A date and time, or a time of day, as it was written.
class Written {
 public:
  explicit Written(const Value& value)
      : value_(&value), text_(trim(value.as_text())), rest_(text_.c_str()) {
    dated_ = take("%Y-%m-%d");
    if (dated_ && *rest_ == '\0') return;
    if (dated_ && (*rest_ == 'T' || *rest_ == 't')) ++rest_;
    if (!take("%H:%M:%S") && !take("%H:%M")) fail();
    if (*rest_ == '.') {
      char* end = nullptr;
      const double fraction = std::strtod(rest_, &end);
      if (fraction > 1) fail();  // it had an exponent
      fraction_ = {std::llround(fraction * 1000)};
      rest_ = end;
    }
    if (take(" UTC") || take(" %z")) offset_ = fields_.tm_gmtoff;
    if (*rest_ != '\0') fail();
  }

  Millis next_after(Millis after) const {
    if (dated_) return on(fields_);
    const std::time_t seconds = after.value / 1000 + offset_.value_or(0);
    std::tm day{};
    (offset_ ? gmtime_r : localtime_r)(&seconds, &day);
    if (const Millis today = on(day); today > after) return today;
    ++day.tm_mday;
    timegm(&day);  // carries the day into the next month
    return on(day);
  }

 private:
  bool take(const char* format) {
    std::tm fields = fields_;
    const char* end = strptime(rest_, format, &fields);
    if (end == nullptr) return false;
    fields_ = fields;
    rest_ = end;
    return true;
  }

  Millis on(const std::tm& day) const {
    std::tm fields = fields_;
    fields.tm_year = day.tm_year;
    fields.tm_mon = day.tm_mon;
    fields.tm_mday = day.tm_mday;
    fields.tm_isdst = -1;
    const std::time_t seconds = offset_ ? timegm(&fields) - *offset_ : mktime(&fields);
    // These move a day that its month lacks, and an hour that the clocks skip.
    if (dated_ && (fields.tm_mday != day.tm_mday || fields.tm_hour != fields_.tm_hour))
      value_->fail("is a day or an hour that does not exist");
    return second * seconds + fraction_;
  }

  [[noreturn]] void fail() const {
    value_->fail("is not a time, such as now, 2h, 09:00 or 2027-03-01 09:00");
  }

  const Value* value_;
  std::string text_;
  const char* rest_;
  std::tm fields_{};
  Millis fraction_;
  std::optional<long> offset_;
  bool dated_ = false;
};

// How many months "6mo" or "1 year" is. They are no durations, since their lengths vary.
std::optional<int> months_in(const Value& value) {
  const std::string text = lower(value.text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = trim(std::string_view(text).substr(digits));
  const bool years = unit == "y" || unit == "year" || unit == "years";
  if (!years && unit != "mo" && unit != "month" && unit != "months") return std::nullopt;
  const double months = std::strtod(text.c_str(), nullptr) * (years ? 12 : 1);
  if (months > 1200) value.fail("is above the limit of 100 years");
  return static_cast<int>(months);
}

// The same day and time, or the month's last day if it has no such day.
Millis months_before(Millis now, int months) {
  const std::time_t seconds = now.value / 1000;
  std::tm fields{};
  localtime_r(&seconds, &fields);
  fields.tm_mon -= months;
  std::tm last_day{};
  last_day.tm_year = fields.tm_year;
  last_day.tm_mon = fields.tm_mon + 1;
  timegm(&last_day);  // day 0 is the last of the month before
  fields.tm_mday = std::min(fields.tm_mday, last_day.tm_mday);
  fields.tm_isdst = -1;
  return second * mktime(&fields);
}

}  // namespace

Millis read_instant(const Value& value, Millis now, Millis after) {
  const std::string text = lower(trim(value.as_text()));
  if (text == "now") return now;
  const bool counts =
      text.find_first_of("0123456789") == 0 && text.find_first_of(":-/") == std::string::npos;
  if (counts || text.starts_with('+')) return now + read_duration(value);
  const Millis instant = Written(value).next_after(after);
  if (instant - now > second * 86'400 * limits::days)
    value.fail("is past the limit of 100 years from now");
  return instant;
}

Millis read_past_instant(const Value& value, Millis now) {
  constexpr Millis day = second * 86'400;
  Value plain = value;
  std::string& text = plain.text = trim(value.as_text());
  if (lower(text) == "today" || lower(text) == "yesterday") {
    const bool today = lower(text) == "today";
    text = format_local_time(now).substr(0, 10);
    if (!today) text = format_local_time(read_instant(plain, now, now) - second).substr(0, 10);
  }
  if (text.size() == 4 && text.find_first_not_of("0123456789") == std::string::npos) text += "-01";
  if (text.size() == 7 && text[4] == '-') text += "-01";
  if (lower(text).ends_with(" ago")) text.resize(text.size() - 4);
  if (text.starts_with('-')) text.erase(0, 1);
  if (text.find_first_of("0123456789") == 0 && text.find_first_of(":-/") == std::string::npos) {
    const std::optional<int> months = months_in(plain);
    return months ? months_before(now, *months) : now - read_duration(plain);
  }
  return read_instant(plain, now, now - day);
}

Window read_window(const std::optional<Value>& from, const Value& until, Millis now) {
  // A start that is a little past was now when it was typed. One long past is a slip.
  const Millis earliest = now - second * 300;
  const Millis begins = from ? read_instant(*from, now, earliest) : now;
  if (from && begins < earliest) from->fail("is in the past; to begin at once, say now");
  const Window window{std::max(begins, now), read_instant(until, now, std::max(begins, now))};
  if (window.until <= now) until.fail("is not in the future");
  if (window.until <= window.from) until.fail("is not after the start; a duration counts from now");
  return window;
}

std::string format_local_time(Millis instant) {
  const std::time_t seconds = instant.value / 1000;
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &fields));
  return text.data();
}

}  // namespace allot
