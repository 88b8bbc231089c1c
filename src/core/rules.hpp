#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/budget.hpp"
#include "core/cluster.hpp"
#include "core/hours.hpp"

namespace allot {

// A queue's `quota`, `limit` or `lend`, as far as it was stated.
struct Allowance {
  std::optional<MilliGpus> gpus;
  std::optional<Millicores> cpus;
  std::optional<Mib> memory;
  std::map<std::size_t, MilliGpus> models;  // by index into `Rules::models`
};

struct QueueRules {
  std::string name;
  std::string parent;  // empty at the top
  // A parent's is at least the sum of its children's, whatever is stated.
  Allowance quota;
  Allowance limit;
  Allowance lend;
  std::int64_t weight = 1000;  // thousandths
  std::optional<Millis> turn;
  bool foreign = false;  // of other schedulers' jobs, whose share is whatever they have
};

inline constexpr std::size_t most_named_models = 12;

// The part of a configuration that scheduling depends on.
struct Rules {
  // Parents stand before their children. A job's queue that is not among them is made when first
  // used: at the top, with weight 1 and no quota.
  std::vector<QueueRules> queues;
  // The models that allowances name, each as its name and its kinds of GPU. No kind is in two.
  std::vector<Filter> models;
  Millis hold_after{3'600'000};
  Millis hold_limit{std::int64_t{12} * 3'600'000};
  Millis min_runtime;
  Millis half_life{std::int64_t{7} * 86'400'000};
  bool saving = false;  // `goal: saving`

  std::map<NodeId, Ownership> owned;
  std::vector<Budget> budgets;
  std::map<NodeId, NodePower> power;  // of each node that a budget covers
};

}  // namespace allot
