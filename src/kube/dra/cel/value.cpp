#include "kube/dra/cel/value.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>

namespace allot::kube::cel {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_padded(std::string_view text) {
  return is_number(text) && text.size() > 1 && text[0] == '0';
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-';
  });
}

// Cuts off the mark and the identifiers after it. Nothing if they are malformed.
std::optional<std::vector<std::string>> take_identifiers(std::string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::vector<std::string>{};
  std::vector<std::string> identifiers = split(text.substr(at + 1), ".");
  text = text.substr(0, at);
  if (!std::ranges::all_of(identifiers, is_identifier)) return std::nullopt;
  return identifiers;
}

// Numbers come before words, and a longer number is a greater one.
bool identifier_less(const std::string& left, const std::string& right) {
  if (is_number(left) != is_number(right)) return is_number(left);
  if (is_number(left) && left.size() != right.size()) return left.size() < right.size();
  return left < right;
}

bool precedes(const Semver& left, const Semver& right) {
  const auto rank = [](const Semver& version) {
    return std::tuple(version.major_part, version.minor_part, version.patch_part,
                      version.prerelease.empty());
  };
  if (rank(left) != rank(right)) return rank(left) < rank(right);
  return std::ranges::lexicographical_compare(left.prerelease, right.prerelease, identifier_less);
}

}  // namespace

const Value& Value::as(Type wanted) const {
  if (type == wanted) return *this;
  throw Error(std::string("found ") + type_name() + " in place of " + Value{wanted}.type_name());
}

const char* Value::type_name() const {
  static constexpr std::array names{"null",        "a bool",     "an int",   "a double",
                                    "a string",    "a quantity", "a semver", "a list",
                                    "an optional", "the device", "a map",    "a map"};
  return names.at(static_cast<std::size_t>(type));
}

std::optional<Semver> parse_semver(std::string_view text) {
  if (!take_identifiers(text, '+')) return std::nullopt;
  auto prerelease = take_identifiers(text, '-');
  const std::vector<std::string> numbers = split(text, ".");
  const auto is_part = [](const std::string& number) {
    return is_number(number) && !is_padded(number) && number.size() <= 18;
  };
  if (!prerelease || std::ranges::any_of(*prerelease, is_padded) || numbers.size() != 3 ||
      !std::ranges::all_of(numbers, is_part))
    return std::nullopt;
  return Semver{std::stoll(numbers[0]), std::stoll(numbers[1]), std::stoll(numbers[2]),
                std::move(*prerelease)};
}

int compare_semvers(std::string_view left, std::string_view right) {
  const Semver first = parse_semver(left).value_or(Semver{});
  const Semver second = parse_semver(right).value_or(Semver{});
  if (precedes(first, second)) return -1;
  return precedes(second, first) ? 1 : 0;
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> pieces;
  for (std::size_t at = text.find(separator); at != std::string_view::npos;
       at = text.find(separator)) {
    pieces.emplace_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  pieces.emplace_back(text);
  return pieces;
}

}  // namespace allot::kube::cel
