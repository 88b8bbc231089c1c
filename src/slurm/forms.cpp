#include "slurm/forms.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <map>
#include <utility>

#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t most_hosts = 100'000;

Value with_text(Value value, std::string text) {
  value.text = std::move(text);
  return value;
}

std::int64_t number_in(const std::string& digits) {
  return digits.empty() ? 0 : std::stoll(digits);
}

[[noreturn]] void refuse_hosts(const Value& list) {
  list.fail(fmt::format("is above the limit of {} hosts", most_hosts));
}

Words numbers_in(const Value& list, const std::string& ranges) {
  constexpr const char* malformed = "is not a list of hosts, such as n[01-04,7]";
  static const RE2 form(R"((\d{1,9})(?:-(\d{1,9}))?)");
  Words numbers;
  for (const std::string& range : split(ranges, ",")) {
    std::string first;
    std::string last;
    if (!RE2::FullMatch(range, form, &first, &last)) list.fail(malformed);
    const std::int64_t end = number_in(last.empty() ? first : last);
    if (end < number_in(first)) list.fail("has a range that ends before it begins");
    if (numbers.size() + static_cast<std::size_t>(end - number_in(first)) >= most_hosts)
      refuse_hosts(list);
    for (std::int64_t one = number_in(first); one <= end; ++one)
      numbers.push_back(fmt::format("{:0{}}", one, first.size()));
  }
  if (numbers.empty()) list.fail(malformed);
  return numbers;
}

// Each of the names, with each of the endings after it.
void extend(const Value& list, Words& names, const Words& endings) {
  if (names.size() * endings.size() > most_hosts) refuse_hosts(list);
  for (const std::string& name : std::exchange(names, {})) {
    for (const std::string& ending : endings) {
      if (name.size() + ending.size() > limits::name_bytes)
        list.fail(fmt::format("has a name longer than the limit of {} bytes", limits::name_bytes));
      names.push_back(name + ending);
    }
  }
}

void add_hosts(const Value& list, const std::string& pattern, Words& hosts) {
  static const RE2 bracket(R"(([^\[]*)\[([^\]]*)\])");
  Words names{""};
  re2::StringPiece rest(pattern);
  for (std::string before, ranges; RE2::Consume(&rest, bracket, &before, &ranges);) {
    extend(list, names, {before});
    extend(list, names, numbers_in(list, ranges));
  }
  extend(list, names, {std::string(rest.begin(), rest.end())});
  if (hosts.size() + names.size() > most_hosts) refuse_hosts(list);
  hosts.insert(hosts.end(), names.begin(), names.end());
}

}  // namespace

std::optional<Millis> read_time(const Value& value) {
  const std::string text = lower(trim(value.text));
  if (text == "unlimited" || text == "infinite" || text == "-1") return std::nullopt;
  std::string days;
  std::array<std::string, 3> parts;
  if (!RE2::FullMatch(text, R"((?:(\d{1,5})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?)", &days,
                      parts.data(), &parts[1], &parts[2]))
    value.fail("is not a time: give minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
  if (days.empty() && parts[2].empty()) parts = {"", parts[0], parts[1]};
  const std::int64_t minutes = (number_in(days) * 24 + number_in(parts[0])) * 60 +
                               number_in(parts[1]) + (number_in(parts[2]) + 59) / 60;
  if (minutes > limits::days * 24 * 60) value.fail("is above the limit of 100 years");
  return minutes > 0 ? std::optional(Millis{minutes * 60'000}) : std::nullopt;
}

std::string format_time(std::int64_t seconds) {
  const std::int64_t hours = seconds / 3600;
  const std::string end = fmt::format("{:02}:{:02}", seconds / 60 % 60, seconds % 60);
  if (hours >= 24) return fmt::format("{}-{:02}:{}", hours / 24, hours % 24, end);
  return hours > 0 ? fmt::format("{}:{}", hours, end)
                   : fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

Mib read_memory(const Value& value) {
  std::string digits;
  std::string unit;
  if (!RE2::FullMatch(lower(trim(value.text)), R"((\d{1,12})(?:([kmgt])(?:i?b)?)?)", &digits,
                      &unit))
    value.fail("is not a size: give a whole number of MiB, or one with K, M, G or T");
  return read_size(with_text(value, digits + (unit.empty() ? "m" : unit)));
}

Millis read_moment(const Value& value, Millis now) {
  static const std::map<std::string, std::string> named{
      {"midnight", "00:00"}, {"tomorrow", "00:00"}, {"elevenses", "11:00"}, {"noon", "12:00"},
      {"fika", "15:00"},     {"teatime", "16:00"},  {"today", "now"}};
  const std::string text = lower(trim(value.text));
  if (named.contains(text)) return read_instant(with_text(value, named.at(text)), now, now);
  std::string count;
  std::string unit;
  if (RE2::FullMatch(text, R"(now\+(\d{1,9})\s*(?:(second|minute|hour|day|week)s?)?)", &count,
                     &unit)) {
    static const std::map<std::string, std::int64_t> seconds{
        {"", 1}, {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86'400}, {"week", 604'800}};
    return now +
           read_duration(with_text(value, fmt::format("{}s", number_in(count) * seconds.at(unit))));
  }
  int hour = 0;
  std::string rest;
  if (RE2::FullMatch(text, R"((\d\d?)(:[\d:]+)?\s*([ap])m)", &hour, &rest, &unit)) {
    const std::string time =
        fmt::format("{:02}{}", hour % 12 + (unit == "p" ? 12 : 0), rest.empty() ? ":00" : rest);
    return read_instant(with_text(value, time), now, now);
  }
  if (!RE2::FullMatch(text, R"(now|\d\d?:[\d:]+|\d{4}-.*)"))
    value.fail("is not a time such as now+1hour, 16:00, midnight or 2027-03-01T09:00");
  return read_instant(value, now, now);
}

Warning read_warning(const Value& value) {
  std::string flags;
  std::string name;
  std::string seconds;
  if (!RE2::FullMatch(value.text, R"((?i)(?:([BR]{1,2}):)?(\w+)(?:@(\d{1,5}))?)", &flags, &name,
                      &seconds))
    value.fail("is not of the form [B:]SIGNAL[@SECONDS]");
  Warning warning{.signal = read_signal(with_text(value, name)),
                  .to_script = lower(flags).find('b') != std::string::npos};
  if (!seconds.empty()) warning.before = {number_in(seconds) * 1000};
  return warning;
}

Words read_host_list(const Value& value) {
  if (std::ranges::count(value.text, '[') > 1000)
    value.fail("has more than the limit of 1000 ranges");
  Words hosts;
  re2::StringPiece rest(value.text);
  static const RE2 pattern(R"(((?:[^\[,\s]|\[[^\]]*\])+))");
  for (std::string one; RE2::FindAndConsume(&rest, pattern, &one);) add_hosts(value, one, hosts);
  return hosts;
}

std::string file_name(std::string_view pattern, const Facts& facts) {
  std::string name;
  if (pattern.find('\\') != std::string_view::npos) {
    std::ranges::remove_copy(pattern, std::back_inserter(name), '\\');
    return name;
  }
  const std::map<std::string, std::string> numbers{
      {"j", facts.job},
      {"A", facts.array},
      {"a", facts.index},
      {"t", facts.task},
      {"n", "0"},
      {"s", facts.step},
      {"b", facts.index.substr(facts.index.size() - 1)},
      {"J", facts.step == "batch" ? facts.job : facts.job + "." + facts.step}};
  const std::map<std::string, std::string> words{{"x", facts.name},
                                                 {"u", facts.user},
                                                 {"%", "%"},
                                                 {"N", facts.node.substr(0, facts.node.find('.'))}};
  const RE2 mark(R"(([^%]*)%(\d{0,4})(.))", RE2::Latin1);
  re2::StringPiece rest(pattern.data(), pattern.size());
  for (std::string before, width, letter; RE2::Consume(&rest, mark, &before, &width, &letter);) {
    name += before;
    if (numbers.contains(letter)) {
      name +=
          fmt::format("{:0>{}}", numbers.at(letter), std::min<std::int64_t>(number_in(width), 10));
    } else {
      name += words.contains(letter) ? words.at(letter) : fmt::format("%{}{}", width, letter);
    }
  }
  return name + std::string(rest.begin(), rest.end());
}

}  // namespace allot::slurm
