#pragma once

#include <optional>
#include <unordered_map>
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

  // The ledger is left as it was. `fit` must be an interned one, whose address names it.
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
  // What was worked out for a group, while the policy was at one lesson.
  template <class T>
  struct Known {
    std::uint64_t serial = 0;
    std::uint64_t lesson = 0;
    T value{};
  };
  using Choices = std::vector<Known<Choice>>;  // for one fit, by group; with no node yet

  std::optional<Placement> place_without_preference(JobId job, const Fit& fit, Choices& known);
  std::optional<Gang> place_gang_on_one_model(JobId job, const Fit& fit);
  std::optional<Choice> choose_node(JobId job, const Fit& fit, int wanted, Choices& known);
  template <class T, class Work>
  const T& recall(std::vector<Known<T>>& known, std::size_t group, Work work_out) const;
  Option best_option(const Room& room, double cost, const Fit& fit);
  Replica realise(const Fit& fit, NodeId node, const Option& option,
                  const std::vector<std::size_t>& except) const;

  Ledger* ledger_;
  Policy* policy_;
  std::uint64_t lesson_ = 0;
  std::unordered_map<const Fit*, Choices> choices_;
  std::vector<Known<double>> costs_;  // by group
  Room after_;                        // kept between calls, so that its buffers are reused
};

// How many of the job's replicas there is room for, counted up to the number it needs.
// REQUIRES: the job has one replica, or `fit` is narrowed to one model.
int count_slots(const Ledger& ledger, const Fit& fit);

}  // namespace allot
