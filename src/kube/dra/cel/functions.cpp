#include "kube/dra/cel/functions.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <compare>
#include <limits>

namespace allot::kube::cel {
namespace {

using Type = Value::Type;
using Wide = Quantity::Nanos;

const std::string& text(const Value& value) { return value.as(Type::String).text; }
std::int64_t whole(const Value& value) { return value.as(Type::Int).whole; }
double real(const Value& value) { return value.as(Type::Double).real; }
Quantity amount(const Value& value) { return value.as(Type::Quantity).amount; }
bool is_number(const Value& value) { return value.type == Type::Int || value.type == Type::Double; }

bool fits_an_int(Wide number) { return number == static_cast<std::int64_t>(number); }

Value checked(Wide number) {
  if (!fits_an_int(number)) throw Error("an int overflows");
  return Value::of_int(static_cast<std::int64_t>(number));
}

Wide divisor(const Value& value) {
  if (whole(value) == 0) throw Error("division by zero");
  return value.whole;
}

std::partial_ordering order(const Value& left, const Value& right) {
  if (left.type == right.type && (left.type == Type::Int || left.type == Type::Bool))
    return left.whole <=> right.whole;
  if (left.type == Type::String && right.type == Type::String) return left.text <=> right.text;
  if (!is_number(left) || !is_number(right))
    throw Error(std::string("cannot order ") + left.type_name() + " and " + right.type_name());
  const auto number = [](const Value& value) {
    return value.type == Type::Int ? static_cast<double>(value.whole) : value.real;
  };
  return number(left) <=> number(right);
}

int compare(const Value& left, const Value& right) {
  if (left.type == Type::Semver) return compare_semvers(left.text, right.as(Type::Semver).text);
  if (amount(left) == amount(right)) return 0;
  return left.amount < right.amount ? -1 : 1;
}

bool equal(const Value& left, const Value& right) {
  if (is_number(left) && is_number(right)) return std::is_eq(order(left, right));
  if (left.type != right.type) return false;
  if (left.type == Type::Semver) return compare(left, right) == 0;
  if (left.type == Type::Domains || left.type == Type::Names) throw Error("cannot compare maps");
  return left.whole == right.whole && left.amount == right.amount && left.text == right.text &&
         std::ranges::equal(left.items, right.items, equal);
}

// In Kubernetes `version == "1.0.0"` fails, though `!=` and the other order do not.
Value equals(Arguments in) {
  const bool strict = in[0].type == Type::Semver || in[0].type == Type::Quantity;
  return Value::of_bool(
      equal(in[0], strict && in[1].type != Type::Null ? in[1].as(in[0].type) : in[1]));
}

Value is_in(Arguments in) {
  return Value::of_bool(std::ranges::any_of(in[1].as(Type::List).items,
                                            [&](const Value& item) { return equal(in[0], item); }));
}

Value plus(Arguments in) {
  if (in[0].type == Type::String) return Value::of_string(in[0].text + text(in[1]));
  if (in[0].type == Type::Double) return Value::of_double(in[0].real + real(in[1]));
  if (in[0].type != Type::List) return checked(Wide{whole(in[0])} + whole(in[1]));
  Value joined = in[0];
  for (const Value& item : in[1].as(Type::List).items) joined.items.push_back(item);
  return joined;
}

Value minus(Arguments in) {
  if (in[0].type == Type::Double) return Value::of_double(in[0].real - real(in[1]));
  return checked(Wide{whole(in[0])} - whole(in[1]));
}

Value times(Arguments in) {
  if (in[0].type == Type::Double) return Value::of_double(in[0].real * real(in[1]));
  return checked(Wide{whole(in[0])} * whole(in[1]));
}

Value divide(Arguments in) {
  if (in[0].type == Type::Double) return Value::of_double(in[0].real / real(in[1]));
  return checked(whole(in[0]) / divisor(in[1]));
}

Value negate(Arguments in) {
  return in[0].type == Type::Double ? Value::of_double(-in[0].real) : checked(-Wide{whole(in[0])});
}

Value size(Arguments in) {
  if (in[0].type == Type::List) return checked(in[0].items.size());
  // In code points.
  return checked(
      std::ranges::count_if(text(in[0]), [](unsigned char byte) { return byte >> 6 != 2; }));
}

Value recased(std::string letters, char from, char to) {
  for (char& letter : letters) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return Value::of_string(std::move(letters));
}

Value trim(Arguments in) {
  std::string trimmed = text(in[0]);
  trimmed.erase(0, trimmed.find_first_not_of(" \t\n\v\f\r"));
  trimmed.erase(trimmed.find_last_not_of(" \t\n\v\f\r") + 1);
  return Value::of_string(std::move(trimmed));
}

Value split_text(Arguments in) {
  if (text(in[1]).empty()) throw Error("cannot split at an empty string");
  Value list{.type = Type::List};
  for (std::string& piece : split(text(in[0]), in[1].text))
    list.items.push_back(Value::of_string(std::move(piece)));
  return list;
}

Value to_int(Arguments in) {
  if (in[0].type == Type::Int) return in[0];
  if (in[0].type == Type::Double) {
    const bool in_range = in[0].real > -0x1p63 && in[0].real < 0x1p63;
    if (!in_range) throw Error("an int overflows");
    return Value::of_int(static_cast<std::int64_t>(in[0].real));
  }
  std::string_view digits = text(in[0]);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end()) throw Error('"' + in[0].text + "\" is no int");
  return Value::of_int(number);
}

Value to_string(Arguments in) {
  if (in[0].type == Type::Int) return Value::of_string(std::to_string(in[0].whole));
  if (in[0].type == Type::Bool) return Value::of_string(in[0].truth() ? "true" : "false");
  return in[0].as(Type::String);
}

Value to_quantity(Arguments in) {
  const std::optional<Quantity> parsed = parse_quantity(text(in[0]));
  if (!parsed) throw Error('"' + in[0].text + "\" is no quantity");
  return Value::of_quantity(*parsed);
}

Value shifted(Arguments in, int sign) {
  const Quantity by = in[1].type == Type::Int ? Quantity::of(in[1].whole) : amount(in[1]);
  const Wide end = Quantity::of(std::numeric_limits<std::int64_t>::max()).nanos;
  return Value::of_quantity({std::clamp(amount(in[0]).nanos + sign * by.nanos, -end, end)});
}

bool is_integer(const Value& value) { return Quantity::of(amount(value).whole()) == value.amount; }

Value as_integer(Arguments in) {
  if (!is_integer(in[0])) throw Error(in[0].amount.text() + " is no int");
  return Value::of_int(in[0].amount.whole());
}

Semver version(const std::string& spelling) {
  std::optional<Semver> parsed = parse_semver(spelling);
  if (!parsed) throw Error('"' + spelling + "\" is no semver");
  return std::move(*parsed);
}

Semver version(const Value& value) { return version(value.as(Type::Semver).text); }

Value to_semver(Arguments in) {
  version(text(in[0]));
  return {.type = Type::Semver, .text = in[0].text};
}

Value optional_value(Arguments in) {
  if (in[0].as(Type::Optional).items.empty()) throw Error("an optional has no value");
  return in[0].items[0];
}

Value boolean(bool truth) { return Value::of_bool(truth); }

constexpr auto functions = std::to_array<Function>({
    {"==", 2, equals},
    {"!=", 2, [](Arguments in) { return boolean(!equal(in[0], in[1])); }},
    {"<", 2, [](Arguments in) { return boolean(std::is_lt(order(in[0], in[1]))); }},
    {"<=", 2, [](Arguments in) { return boolean(std::is_lteq(order(in[0], in[1]))); }},
    {">", 2, [](Arguments in) { return boolean(std::is_gt(order(in[0], in[1]))); }},
    {">=", 2, [](Arguments in) { return boolean(std::is_gteq(order(in[0], in[1]))); }},
    {"in", 2, is_in},
    {"!", 1, [](Arguments in) { return boolean(!in[0].truth()); }},
    {"-", 1, negate},
    {"+", 2, plus},
    {"-", 2, minus},
    {"*", 2, times},
    {"/", 2, divide},
    {"%", 2, [](Arguments in) { return checked(whole(in[0]) % divisor(in[1])); }},
    {"size", 1, size},
    {"int", 1, to_int},
    {"string", 1, to_string},
    {"startsWith", 2, [](Arguments in) { return boolean(text(in[0]).starts_with(text(in[1]))); }},
    {"endsWith", 2, [](Arguments in) { return boolean(text(in[0]).ends_with(text(in[1]))); }},
    {"contains", 2,
     [](Arguments in) { return boolean(text(in[0]).find(text(in[1])) != std::string::npos); }},
    {"lowerAscii", 1, [](Arguments in) { return recased(text(in[0]), 'A', 'a'); }},
    {"upperAscii", 1, [](Arguments in) { return recased(text(in[0]), 'a', 'A'); }},
    {"trim", 1, trim},
    {"split", 2, split_text},
    {"quantity", 1, to_quantity},
    {"isQuantity", 1,
     [](Arguments in) { return boolean(parse_quantity(text(in[0])).has_value()); }},
    {"add", 2, [](Arguments in) { return shifted(in, 1); }},
    {"sub", 2, [](Arguments in) { return shifted(in, -1); }},
    {"isInteger", 1, [](Arguments in) { return boolean(is_integer(in[0])); }},
    {"asInteger", 1, as_integer},
    {"asApproximateFloat", 1,
     [](Arguments in) { return Value::of_double(static_cast<double>(amount(in[0]).nanos) / 1e9); }},
    {"semver", 1, to_semver},
    {"isSemver", 1, [](Arguments in) { return boolean(parse_semver(text(in[0])).has_value()); }},
    {"major", 1, [](Arguments in) { return Value::of_int(version(in[0]).major_part); }},
    {"minor", 1, [](Arguments in) { return Value::of_int(version(in[0]).minor_part); }},
    {"patch", 1, [](Arguments in) { return Value::of_int(version(in[0]).patch_part); }},
    {"compareTo", 2, [](Arguments in) { return Value::of_int(compare(in[0], in[1])); }},
    {"isGreaterThan", 2, [](Arguments in) { return boolean(compare(in[0], in[1]) > 0); }},
    {"isLessThan", 2, [](Arguments in) { return boolean(compare(in[0], in[1]) < 0); }},
    {"hasValue", 1, [](Arguments in) { return boolean(!in[0].as(Type::Optional).items.empty()); }},
    {"value", 1, optional_value},
});

}  // namespace

const Function* find_function(std::string_view name, std::size_t arity) {
  for (const Function& function : functions) {
    if (function.name == name && function.arity == arity) return &function;
  }
  return nullptr;
}

}  // namespace allot::kube::cel
