#pragma once

#include "spec/accounting.hpp"

namespace allot {

// What reports take from the configuration. The latest holds for the past too.
struct Tariff {
  Prices prices;
  std::map<std::string, std::string> owners;  // by node

  bool operator==(const Tariff&) const = default;
};

}  // namespace allot
