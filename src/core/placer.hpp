#pragma once

#include <optional>
#include <vector>

#include "core/ledger.hpp"
#include "core/policy.hpp"

namespace allot {

// Finds a place for all of a job's replicas, whenever one exists.
//
// Preferred models come first, a gang goes on as few nodes as possible, and the policy chooses
// among what remains.
class Placer {
 public:
  Placer(Ledger& ledger, Policy& policy) : ledger_(&ledger), policy_(&policy) {}

  // The ledger is left as it was.
  std::optional<Placement> place(JobId job, const Fit& fit);

 private:
  // One way to put a replica in a room: on GPUs of `kind` that have `left` free.
  struct Option {
    Rank rank;
    KindId kind = 0;
    GpuPart left;
  };
  struct Choice {
    NodeId node = 0;
    int slots = 0;
    Option option;
  };
  struct Gang {
    int nodes = 0;
    std::int64_t score = 0;
    Placement placement;
  };
  struct KnownCost {
    std::uint64_t serial = 0;
    double cost = 0;
  };

  std::optional<Placement> place_without_preference(JobId job, const Fit& fit);
  std::optional<Gang> place_gang_on_one_model(JobId job, const Fit& fit);
  std::optional<Choice> choose_node(JobId job, const Fit& fit, int wanted);
  double cost_of_group(std::size_t index);
  Option best_option(const Room& room, double cost, const Fit& fit);
  Replica realise(const Fit& fit, NodeId node, const Option& option,
                  const std::vector<std::size_t>& except) const;

  Ledger* ledger_;
  Policy* policy_;
  std::vector<KnownCost> costs_;  // by group
  Room after_;                    // kept between calls, so that its buffers are reused
};

// How many of the job's replicas there is room for, counted up to the number it needs.
// REQUIRES: the job has one replica, or `fit` is narrowed to one model.
int count_slots(const Ledger& ledger, const Fit& fit);

}  // namespace allot
