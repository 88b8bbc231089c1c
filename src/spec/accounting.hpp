#pragma once

#include <map>
#include <string>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot {

// What a GPU-hour costs, by the words that match its model.
using Prices = std::map<std::string, double>;

// A configuration's `prices` and `journal`.
struct Accounting {
  Prices prices;
  Millis retention{std::int64_t{90} * 86'400'000};  // `end_of_time` keeps everything
};

Accounting read_accounting(const Value& document);

}  // namespace allot
