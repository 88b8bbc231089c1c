#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kube/base/quantity.hpp"

namespace allot::kube::cel {

// An expression cannot be read, or has no value.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// It is CEL, but not of the subset.
struct Unsupported : Error {
  explicit Unsupported(const std::string& what)
      : Error(what + " is not supported in allot's subset of CEL") {}
};

// Of `device.attributes` and `device.capacity`.
enum class Table { Attributes, Capacity };

struct Value {
  enum class Type {
    Null,
    Bool,
    Int,
    Double,
    String,
    Quantity,
    Semver,
    List,
    Optional,
    // These are views of the device, which nothing copies.
    Device,
    Domains,  // device.attributes
    Names,    // device.attributes["gpu.nvidia.com"]
  };

  Type type = Type::Null;
  Table table = Table::Attributes;  // Domains, Names
  std::int64_t whole = 0;           // Bool, Int
  double real = 0;                  // Double
  Quantity amount;                  // Quantity
  std::string text;                 // String, Semver; the domain of Names
  std::vector<Value> items;         // List; Optional has one or none

  static Value of_bool(bool truth) { return {.type = Type::Bool, .whole = truth ? 1 : 0}; }
  static Value of_int(std::int64_t number) { return {.type = Type::Int, .whole = number}; }
  static Value of_double(double number) { return {.type = Type::Double, .real = number}; }
  static Value of_string(std::string text) {
    return {.type = Type::String, .text = std::move(text)};
  }
  static Value of_quantity(Quantity amount) { return {.type = Type::Quantity, .amount = amount}; }

  // Throws Error if it is of another type.
  const Value& as(Type wanted) const;
  bool truth() const { return as(Type::Bool).whole != 0; }
  const char* type_name() const;
};

// A semantic version, 2.0.0.
struct Semver {
  std::int64_t major_part = 0;
  std::int64_t minor_part = 0;
  std::int64_t patch_part = 0;
  std::vector<std::string> prerelease;
};

std::optional<Semver> parse_semver(std::string_view text);
// Negative, zero or positive. REQUIRES: both parse.
int compare_semvers(std::string_view left, std::string_view right);

// REQUIRES: the separator is not empty.
std::vector<std::string> split(std::string_view text, std::string_view separator);

}  // namespace allot::kube::cel
