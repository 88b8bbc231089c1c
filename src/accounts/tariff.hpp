#pragma once

#include "core/rules.hpp"
#include "spec/accounting.hpp"

namespace allot {

// What reports take from the configuration. The latest holds for the past too.
struct Tariff {
  Prices prices;
  std::map<std::string, std::string> owners;  // by node

  bool operator==(const Tariff&) const = default;
};

inline Tariff tariff_of(const Accounting& accounting, const Rules& rules, const Cluster& cluster) {
  Tariff tariff{accounting.prices};
  for (const auto& [node, ownership] : rules.owned) {
    if (!ownership.owner.empty()) tariff.owners[cluster.nodes[node].name] = ownership.owner;
  }
  return tariff;
}

}  // namespace allot
