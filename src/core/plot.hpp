#pragma once

#include <span>

#include "core/access.hpp"
#include "core/judge.hpp"

namespace allot {

// One node in a what-if: what a job could use there as other jobs' replicas are taken away.
class Plot {
 public:
  // Units to take for one more replica's room, and what that gives.
  struct Offer {
    std::vector<std::size_t> units;
    Harm harm;
    int gain = 0;
  };

  // `stock` is what is free before anything is taken.
  Plot(const State& state, const Access& access, Judge& judge, NodeId node, Stock stock);

  NodeId node() const { return node_; }
  std::size_t size() const { return entries_.size(); }
  const Unit& unit(std::size_t index) const { return entries_[index].unit; }
  std::span<const Ledger::Seat> seats_in(std::size_t index) const;
  bool taken(std::size_t index) const { return entries_[index].taken; }
  void set_taken(std::size_t index, bool taken);

  int slots(const Fit& fit) const;
  // The least harmful way to more slots that the judge allows. Only `wanted` of them count.
  std::optional<Offer> offer(const Fit& fit, int wanted);
  // Gives replicas their GPUs. REQUIRES: there are the slots.
  void seat(const Fit& fit, int replicas, Placement& placement);
  // Whether the unit's replicas could stay beside those that were seated.
  bool could_stay(std::size_t index) const;
  void close(const GpuSet& gpus) { closed_ |= gpus; }
  // The slots that need no throttled GPU.
  int cool_slots(const Fit& fit) const;

 private:
  struct Entry {
    Unit unit;
    const Placement* placement;
    bool frees_spare = false;  // the holder of the node was not counting on its going
    bool taken = false;
    bool excluded = false;
  };
  struct Search {
    const Fit* fit;
    int target;
    bool large_first;
    int steps_left;
    std::vector<std::size_t> chosen;
  };

  const Replica& replica_of(const Entry& entry, int index) const;
  void vacate(const Entry& entry, bool vacant);
  const Stock& usable() const;
  Stock usable_and_cool() const;
  bool could_reach(const Fit& fit, int target);
  std::optional<std::size_t> least_harmful(bool large_first) const;
  bool extend(Search& search);
  std::optional<Offer> search(const Fit& fit, int slots_before, int wanted, bool large_first);
  GpuUnits lacking(const Fit& fit, int slots) const;

  const State* state_;
  Judge* judge_;
  NodeId node_;
  bool open_;
  Stock stock_;
  std::optional<Stock> spare_;  // beside a holder that the job must leave room for
  GpuSet closed_;
  std::vector<Entry> entries_;
  mutable Stock scratch_;
};

}  // namespace allot
