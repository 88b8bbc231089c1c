#include "kube/base/quantity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

namespace allot::kube {
namespace {

using Nanos = Quantity::Nanos;

constexpr Nanos billion = 1'000'000'000;
constexpr std::int64_t largest_whole = std::numeric_limits<std::int64_t>::max();
// Where Kubernetes says that quantities end. It leaves room to add up billions of them.
constexpr Nanos largest = largest_whole * billion;
constexpr std::string_view decimal_digits = "0123456789";

struct Scale {
  std::int64_t tens = 0;
  std::size_t kibis = 0;  // factors of 1024
};

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(decimal_digits));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Scale> read_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const std::size_t step = std::string_view("num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix[0] == ' ') return std::nullopt;
    return Scale{.tens = 3 * static_cast<std::int64_t>(step) - 9};
  }
  if (suffix.substr(1) == "i") {
    const std::size_t step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{.kibis = step + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(1);
  const bool negative = take_sign(suffix);
  const std::string_view digits = take_digits(suffix);
  if (digits.empty() || !suffix.empty()) return std::nullopt;
  std::int64_t tens = 0;
  for (const char digit : digits)
    tens = std::min<std::int64_t>(tens * 10 + (digit - '0'), 1'000'000'000'000);
  return Scale{.tens = negative ? -tens : tens};
}

// In decimal, because the last of any number of digits can decide the rounding.
void multiply_by_1024(std::string& digits) {
  digits.insert(0, 4, '0');
  int carry = 0;
  for (std::size_t place = digits.size(); place-- > 0;) {
    carry += (digits[place] - '0') * 1024;
    digits[place] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
}

// The digits times ten to the power, rounded up.
Nanos shifted(std::string_view digits, std::int64_t power) {
  const std::size_t dropped =
      power < 0 ? std::min(digits.size(), static_cast<std::size_t>(-power)) : 0;
  const std::size_t kept = digits.size() - dropped;
  Nanos value = 0;
  for (const char digit : digits.substr(0, kept))
    value = std::min(value * 10 + (digit - '0'), largest);
  if (digits.find_first_not_of('0', kept) != std::string_view::npos) ++value;
  for (; power > 0 && value > 0 && value < largest; --power) value *= 10;
  return std::min(value, largest);
}

std::int64_t in_units_of(Nanos unit, Nanos nanos) {
  const Nanos away_from_zero = nanos < 0 ? 1 - unit : unit - 1;
  return static_cast<std::int64_t>(
      std::clamp<Nanos>((nanos + away_from_zero) / unit, -largest_whole, largest_whole));
}

}  // namespace

std::int64_t Quantity::whole() const { return in_units_of(billion, nanos); }

std::int64_t Quantity::thousandths() const { return in_units_of(billion / 1000, nanos); }

std::string Quantity::text() const {
  if (nanos == 0) return "0";
  if (nanos < 0) return "-" + Quantity{-nanos}.text();
  static constexpr std::array binary{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  static constexpr std::array decimal{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  const auto spelled = [](Nanos number, int base, const auto& suffixes) {
    std::size_t step = 0;
    for (; number % base == 0 && step + 1 < suffixes.size(); ++step) number /= base;
    return fmt::format("{}{}", number, suffixes.at(step));
  };
  std::string in_tens = spelled(nanos, 1000, decimal);
  if (nanos % (1024 * billion) != 0) return in_tens;
  std::string in_twos = spelled(nanos / billion, 1024, binary);
  return in_tens.size() + 1 < in_twos.size() ? in_tens : in_twos;
}

std::optional<Quantity> parse_quantity(std::string_view text) {
  const bool negative = take_sign(text);
  std::string digits(take_digits(text));
  std::int64_t decimals = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = take_digits(text);
    digits += fraction;
    decimals = static_cast<std::int64_t>(fraction.size());
  }
  const std::optional<Scale> scale = read_suffix(text);
  if (digits.empty() || !scale) return std::nullopt;
  for (std::size_t step = 0; step < scale->kibis; ++step) multiply_by_1024(digits);
  const Nanos nanos = shifted(digits, scale->tens + 9 - decimals);
  return Quantity{negative ? -nanos : nanos};
}

}  // namespace allot::kube
