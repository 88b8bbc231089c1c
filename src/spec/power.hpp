#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/rules.hpp"
#include "spec/node_terms.hpp"

namespace allot {

// Where a budget's draw can be read, in Prometheus's text format. It is the sum of the samples of
// that metric which have these labels, in watts.
struct BudgetMeter {
  std::string url;
  std::string metric;
  Labels labels;

  bool operator==(const BudgetMeter&) const = default;
};

// One entry of `power`.
struct BudgetConfig {
  Value entry;
  std::string name;
  Labels selector;
  std::vector<std::string> nodes;  // none: any that the selector matches
  Watts stated;
  Watts usable;
  std::optional<BudgetMeter> meter;
};

std::vector<BudgetConfig> read_budgets(const Value& document);

// Sets the rules' `budgets` and `power`. A budget that covers no node, or GPUs of unknown power, is
// an error unless `hardware_varies`.
void compile_budgets(const std::vector<BudgetConfig>& budgets, const TermsByNode& terms,
                     const Cluster& cluster, bool hardware_varies, Rules& rules);
// Those faults, for a driver that must go on in spite of them.
std::vector<std::string> budget_warnings(const std::vector<BudgetConfig>& budgets,
                                         const TermsByNode& terms, const Cluster& cluster);

}  // namespace allot
