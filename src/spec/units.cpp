#include "spec/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>
#include <ctime>

#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

struct Unit {
  std::string_view spellings;  // each between spaces
  double size;
};

constexpr std::array size_units{Unit{" pi p pb pib ", 1 << 30},    Unit{" ti t tb tib ", 1 << 20},
                                Unit{" gi g gb gib ", 1024},       Unit{" mi m mb mib ", 1},
                                Unit{" ki k kb kib ", 1.0 / 1024}, Unit{" b ", 1.0 / (1 << 20)}};
constexpr std::array time_units{
    Unit{" w week weeks ", 604'800'000},       Unit{" d day days ", 86'400'000},
    Unit{" h hr hrs hour hours ", 3'600'000},  Unit{" m min mins minute minutes ", 60'000},
    Unit{" s sec secs second seconds ", 1000}, Unit{" ms ", 1}};

constexpr std::array power_units{Unit{" mw ", 1e6}, Unit{" kw ", 1000}, Unit{" w watt watts ", 1}};

template <std::size_t N>
std::optional<double> size_of(const std::array<Unit, N>& units, const std::string& spelling) {
  for (const Unit& unit : units) {
    if (unit.spellings.find(' ' + spelling + ' ') != std::string_view::npos) return unit.size;
  }
  return std::nullopt;
}

// Reads "1h 30m" as numbers, each with the word that follows it.
class Scanner {
 public:
  Scanner(const Value& value, const char* wanted)
      : value_(&value), wanted_(wanted), text_(lower(trim(value.as_text()))) {}

  bool done() const { return text_.empty(); }
  [[noreturn]] void fail() const { value_->fail(fmt::format("is not {}", wanted_)); }

  double number() {
    if (text_.starts_with('+')) text_.erase(0, 1);
    settle_comma();
    double number = 0;
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), number);
    if (error != std::errc() || !std::isfinite(number)) fail();
    drop(static_cast<std::size_t>(end - text_.data()));
    return number;
  }

  double amount() {
    const double read = number();
    if (read < 0) value_->fail("must not be negative");
    return read;
  }

  std::string word() {
    std::string word = text_.substr(0, text_.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    drop(word.size());
    return word;
  }

  bool skip(char c) {
    if (!text_.starts_with(c)) return false;
    drop(1);
    return true;
  }

 private:
  void drop(std::size_t count) { text_ = std::string(trim(std::string_view(text_).substr(count))); }

  void settle_comma() {
    const std::size_t comma = text_.find_first_not_of("-0123456789");
    if (comma == std::string::npos || text_[comma] != ',') return;
    if (may_mark_thousands(text_, comma)) {
      value_->fail("is ambiguous: write it with a decimal point and no thousands separator");
    }
    text_[comma] = '.';
  }

  const Value* value_;
  const char* wanted_;
  std::string text_;
};

std::int64_t exact_thousandths(const Value& value, double amount) {
  if (amount > limits::count) value.fail(fmt::format("is above the limit of {}", limits::count));
  const std::int64_t thousandths = std::llround(amount * 1000);
  if (std::abs(amount * 1000 - static_cast<double>(thousandths)) > 1e-6 ||
      (thousandths == 0 && amount > 0)) {
    value.fail("is finer than a thousandth; use at most three decimals");
  }
  return thousandths;
}

// The rest of "01:30:00", after the hours. With two parts it could be hours or minutes.
double clock_time(Scanner& scanner, double hours) {
  const double minutes = scanner.amount();
  if (!scanner.skip(':')) scanner.fail();
  const double seconds = scanner.amount();
  if (minutes >= 60 || seconds >= 60) scanner.fail();
  return ((hours * 60 + minutes) * 60 + seconds) * 1000;
}

// The rest of "1h30m", after the first number. Units must fall, so that a slip is not summed.
double sum_of_units(Scanner& scanner, double number) {
  double total = 0;
  for (double above = HUGE_VAL;; number = scanner.amount()) {
    const std::optional<double> unit = size_of(time_units, scanner.word());
    if (!unit || *unit >= above) scanner.fail();
    total += number * *unit;
    above = *unit;
    if (scanner.done()) return total;
  }
}

}  // namespace

bool may_mark_thousands(std::string_view text, std::size_t mark) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = text.find_last_not_of(digits, mark - 1) + 1;
  const std::size_t end = std::min(text.find_first_not_of(digits, mark + 1), text.size());
  return mark > first && mark - first <= 3 && text[first] != '0' && end - mark == 4;
}

std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most) {
  Scanner scanner(value, "a whole number");
  const double number = scanner.number();
  if (!scanner.done() || number != std::floor(number)) scanner.fail();
  if (number < static_cast<double>(least) || number > static_cast<double>(most)) {
    value.fail(fmt::format("is not between {} and {}", least, most));
  }
  return static_cast<std::int64_t>(number);
}

double read_number(const Value& value) {
  Scanner scanner(value, "a number");
  const double number = scanner.number();
  if (!scanner.done()) scanner.fail();
  return number;
}

std::int64_t read_thousandths(const Value& value) {
  Scanner scanner(value, "a number");
  const double amount = scanner.amount();
  if (!scanner.done()) scanner.fail();
  return exact_thousandths(value, amount);
}

MilliGpus read_gpus(const Value& value) {
  const MilliGpus gpus{read_thousandths(value)};
  if (gpus > one_gpu && gpus.value % one_gpu.value != 0) {
    value.fail("is neither a fraction of one GPU nor a whole number of GPUs");
  }
  return gpus;
}

Millicores read_cpus(const Value& value) {
  Scanner scanner(value, "a number of CPUs, such as 4, 0.5 or 500m");
  const double amount = scanner.amount();
  const bool milli = scanner.skip('m');
  if (!scanner.done()) scanner.fail();
  return {exact_thousandths(value, milli ? amount / 1000 : amount)};
}

Mib read_size(const Value& value) {
  Scanner scanner(value, "a size, such as 512M, 16G or 1.5T");
  const double amount = scanner.amount();
  if (scanner.done() && amount == 0) return {};
  if (scanner.done()) value.fail("has no unit; write it as in 512M or 16G");
  const std::optional<double> unit = size_of(size_units, scanner.word());
  if (!unit || !scanner.done()) scanner.fail();
  if (amount * *unit > limits::mib) value.fail("is above the limit of 1 PiB");
  return {static_cast<std::int64_t>(std::ceil(amount * *unit))};
}

Millis read_duration(const Value& value) {
  Scanner scanner(value, "a duration, such as 90s, 10m, 1h30m or 2d");
  const double first = scanner.amount();
  double total = first * 1000;
  if (scanner.skip(':')) {
    total = clock_time(scanner, first);
  } else if (!scanner.done()) {
    total = sum_of_units(scanner, first);
  } else if (value.origin.flag && first != 0) {
    value.fail(fmt::format("has no unit; write {0}s, {0}m or {0}h", first));
  }
  if (!scanner.done()) scanner.fail();
  if (total > limits::days * 86'400'000.0) value.fail("is above the limit of 100 years");
  return {std::llround(total)};
}

std::optional<Millis> read_optional_duration(const Value& value) {
  if (lower(trim(value.as_text())) == "none") return std::nullopt;
  return read_duration(value);
}

Millis read_date_time(const Value& value) {
  std::string text = value.as_text();
  std::ranges::replace(text, 'T', ' ');
  if (text.ends_with('Z')) text.pop_back();
  std::tm fields{};
  const char* end = strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &fields);
  const int day = fields.tm_mday;
  const std::time_t seconds = timegm(&fields);
  if (end == nullptr || *end != '\0' || fields.tm_mday != day) {
    value.fail("is not a date and time, such as 2017-10-09 07:01:55");
  }
  return {seconds * 1000};
}

Watts read_power(const Value& value) {
  Scanner scanner(value, "a power with its unit, such as 700W or 20kW");
  const double number = scanner.amount();
  const std::optional<double> unit = size_of(power_units, scanner.word());
  if (!scanner.done() || (!unit && number != 0)) scanner.fail();
  if (value.text.find("mW") != std::string::npos) value.fail("is milliwatts; megawatts are MW");
  const double watts = number * unit.value_or(1);
  if (watts > limits::watts) value.fail("is past the limit of " + format_power({limits::watts}));
  return {std::llround(watts)};
}

std::string format_power(Watts power) {
  return power.value < 1000 ? fmt::format("{} W", power.value)
                            : format_thousandths(power.value) + " kW";
}

int read_signal(const Value& value) {
  std::string name = lower(trim(value.as_text()));
  if (name.starts_with("sig")) name.erase(0, 3);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (name == lower(format_signal(signal)) || name == std::to_string(signal)) return signal;
  }
  value.fail("is not a signal, such as TERM, INT or USR1");
}

std::string format_thousandths(std::int64_t amount) {
  return fmt::format("{}", static_cast<double>(amount) / 1000);
}

std::string format_size(Mib size) {
  if (size.value % 1024 != 0) return fmt::format("{}Mi", size.value);
  return fmt::format("{}Gi", size.value / 1024);
}

std::string format_duration(Millis duration) {
  std::string text;
  std::int64_t left = duration.value;
  for (const auto& [letter, size] : {std::pair{'d', 86'400'000}, {'h', 3'600'000}, {'m', 60'000}}) {
    if (left >= size) text += fmt::format("{}{}", left / size, letter);
    left %= size;
  }
  return left > 0 || text.empty() ? text + format_thousandths(left) + "s" : text;
}

std::string format_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name ? name : std::to_string(signal);
}

std::string approximate_size(Mib size) {
  if (size.value < 1024) return fmt::format("{} MiB", size.value);
  const bool large = size.value >= 1 << 20;
  return fmt::format("{} {}", std::round(size.real() / (large ? 1 << 20 : 1024) * 10) / 10,
                     large ? "TiB" : "GiB");
}

std::string format_date_time(Millis since_1970) {
  const std::time_t seconds = since_1970.value / 1000;
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&seconds, &fields));
  return fmt::format("{}.{:03}Z", text.data(), since_1970.value % 1000);
}

}  // namespace allot
