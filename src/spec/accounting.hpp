#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot {

// What a GPU-hour costs, by the words that match its model.
using Prices = std::map<std::string, double>;

// A configuration's `prices` and `journal`.
struct Accounting {
  Prices prices;
  std::optional<Millis> retention;  // none keeps everything
};

Accounting read_accounting(const Value& document);

// Where several entries match, the one with the most words holds.
std::optional<double> price_of(const Prices& prices, const std::string& model);

}  // namespace allot
