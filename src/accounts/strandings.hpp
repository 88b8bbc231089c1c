#pragma once

#include <array>
#include <map>
#include <set>
#include <vector>

#include "accounts/classes.hpp"
#include "core/scheduler.hpp"

namespace allot {

// Sorts the GPUs that anyone could have by why no waiting job takes them. Whatever still waits
// after a decision can use nothing that is free, so while a job waits for GPUs all of them are
// stranded.
//
// Nodes that have the same room and meet the same selectors share a bin, so a form that comes looks
// at each bin once, and a form that goes only at the bins whose cause it gave.
class Strandings {
 public:
  explicit Strandings(const Scheduler& scheduler);
  // Bins point into a map of its own, which a move keeps and a copy would not.
  Strandings(Strandings&&) = default;

  // To be called whenever the amount, or the node's room, has changed.
  void set(NodeId node, GpuUnits loose);
  // By `Stranding`. All are zero if no job waits for GPUs.
  std::array<GpuUnits, stranding_count> amounts();
  // Both are as of the last `amounts`. A cause is as of the last at which a job waited.
  bool anyone_waits() const { return any_waits_; }
  Stranding cause_on(NodeId node) const {
    return nodes_[node].binned.any() ? bins_[nodes_[node].bin].cause : Stranding::placement;
  }

 private:
  struct Waiter {
    FormId form = 0;
    bool barred = false;

    auto operator<=>(const Waiter&) const = default;
  };
  using Key = std::pair<std::size_t, Room>;  // a sort of node, and what is free there
  struct Bin {
    const Key* key = nullptr;  // null if it is unused
    NodeId sample = 0;         // some node of that sort
    GpuUnits loose;
    Stranding cause = Stranding::placement;
    std::optional<Waiter> witness;  // the one that gave the cause
  };
  struct NodeEntry {
    std::size_t sort = 0;
    GpuUnits loose;
    GpuUnits binned;
    std::size_t bin = 0;
    bool stale = false;
  };

  bool follow_backlog();
  void learn_constraints(const Form& form);
  template <class Test>
  void split_sorts(Test passes);
  void mark_stale(NodeId node);
  void leave_bin(NodeEntry& entry);
  void join_bin(NodeId node);
  void judge(Bin& bin, std::span<const Waiter> waiters);
  void judge_afresh(Bin& bin);
  GpuUnits& amount_for(const Bin& bin) { return amounts_.at(static_cast<std::size_t>(bin.cause)); }

  const Scheduler* scheduler_;
  std::vector<NodeEntry> nodes_;
  std::vector<NodeId> stale_;
  std::vector<Bin> bins_;
  std::vector<std::size_t> unused_bins_;
  std::map<Key, std::size_t> bin_of_;
  std::set<FilterId> known_filters_;
  std::set<const Domains*> known_domains_;
  std::uint64_t forms_version_ = 0;
  std::uint64_t grid_version_ = 0;
  bool any_waits_ = false;
  std::vector<Waiter> waiting_;  // sorted
  std::vector<Waiter> by_age_;   // the same. The oldest is the least likely to go soon
  std::array<GpuUnits, stranding_count> amounts_{};
};

}  // namespace allot
