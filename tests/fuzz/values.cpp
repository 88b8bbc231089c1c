// Targets for single values: amounts, times, hours and ranges.

#include <algorithm>

#include "spec/after.hpp"
#include "spec/array.hpp"
#include "spec/calendar.hpp"
#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/timetable.hpp"
#include "spec/units.hpp"
#include "targets.hpp"

namespace allot::fuzz {
namespace {

constexpr Millis present{1'800'000'000'000};
constexpr std::int64_t century = limits::days * 86'400'000;

// What is taken is within its limit, and is read back as it is written.
template <class Read, class Format>
bool amount_reads_back(const std::string& text, Read read, Format format, std::int64_t most) {
  return if_taken([&] { return read(written(text)); },
                  [&](auto amount) {
                    require(amount.value >= 0 && amount.value <= most, "it is within its limit");
                    require(read(written(format(amount))) == amount, "it reads back");
                  });
}

void check_timetable(const Timetable& shifts) {
  for (std::size_t at = 0; at < shifts.size(); ++at) {
    const auto [from, until] = shifts[at];
    require(from >= 0 && from < week_seconds && until > from, "a shift begins in the week");
    require(at == 0 || from > shifts[at - 1].until, "shifts are apart");
  }
  require(shifts.size() == 1 || shifts.back().until < shifts[0].from + week_seconds,
          "the last shift ends before the first");
  // That is the Saturday before the clocks go forward.
  const auto hours = hours_in(shifts, "Europe/Berlin", Millis{1'806'105'600'000});
  if (!hours) return;
  const Opening next = hours->window(Time{});
  require(next.until > Time{} && next.until > next.from, "the next opening is not over");
}

void check_indexes(const Indexes& indexes) {
  require(!indexes.empty() && indexes.size() <= limits::array_tasks, "it is within its limit");
  require(read_indexes(written(indexes.text())).text() == indexes.text(), "it reads back");
  if (indexes.size() > 1000) return;
  std::int64_t count = 0;
  for (auto index = indexes.from(0); index; index = indexes.from(*index + 1)) ++count;
  require(count == indexes.size(), "its size counts its indexes");
}

}  // namespace

bool units(const std::string& text) {
  const auto thousandths = [](auto amount) { return format_thousandths(amount.value); };
  bool taken = amount_reads_back(text, read_duration, format_duration, century);
  taken |= amount_reads_back(text, read_size, format_size, limits::mib);
  taken |= amount_reads_back(text, read_power, format_power, limits::watts);
  taken |= amount_reads_back(text, read_gpus, thousandths, limits::count * 1000);
  taken |= amount_reads_back(text, read_cpus, thousandths, limits::count * 1000);
  taken |= if_taken([&] { return read_integer(written(text), -7, unlimited); },
                    [](std::int64_t number) {
                      require(number >= -7 && number <= unlimited, "it is in its range");
                    });
  taken |=
      if_taken([&] { return read_signal(written(text)); },
               [](int signal) {
                 require(read_signal(written(format_signal(signal))) == signal, "it reads back");
               });
  return taken;
}

bool instants(const std::string& text) {
  const Value value = written(text);
  const auto check = [](Millis instant) {
    require(instant.value > -100 * century && instant.value < 100 * century, "it is a real date");
    if (instant < Millis{} || instant > present + Millis{century}) return;
    require(read_instant(written(format_date_time(instant)), present, present) == instant,
            "it reads back");
  };
  bool taken = if_taken([&] { return read_instant(value, present, present); }, check);
  taken |= if_taken([&] { return read_past_instant(value, present); }, check);
  taken |= if_taken([&] { return read_date_time(value); }, check);
  taken |= if_taken([&] { return read_calendar_instant(value); }, check);
  return taken;
}

bool schedules(const std::string& text) {
  return if_taken([&] { return read_timetable(written(text)); }, check_timetable);
}

bool arrays(const std::string& text) {
  bool taken = if_taken([&] { return read_indexes(written(text)); }, check_indexes);
  taken |= if_taken([&] { return words_of(read_after(written(text))); },
                    [](const std::vector<std::string>& words) {
                      Value list{Value::Kind::list};
                      for (const std::string& word : words) list.items.push_back(written(word));
                      require(words_of(read_after(list)) == words, "`after` reads back");
                    });
  return taken;
}

}  // namespace allot::fuzz
