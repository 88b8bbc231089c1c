#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allot::kube {

// A Kubernetes quantity, exactly: in billionths, to which the API server itself rounds up.
struct Quantity {
  __extension__ using Nanos = __int128;

  Nanos nanos = 0;

  auto operator<=>(const Quantity&) const = default;
  Quantity operator+(Quantity other) const { return {nanos + other.nanos}; }
  Quantity operator-(Quantity other) const { return {nanos - other.nanos}; }

  static Quantity of(std::int64_t whole) { return {Nanos{whole} * 1'000'000'000}; }
  // Both round up, as Kubernetes does, and stop at the ends of their type.
  std::int64_t whole() const;
  std::int64_t thousandths() const;
  // Text that reads back as the same amount: "40Gi", "250m".
  std::string text() const;
};

// The whole grammar: "1k", "0.1Gi", "107374182400m", "129e6". Nothing if the text is not in it.
std::optional<Quantity> parse_quantity(std::string_view text);

}  // namespace allot::kube
