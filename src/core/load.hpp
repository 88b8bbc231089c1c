#pragma once

#include <map>
#include <optional>
#include <span>

#include "core/grid.hpp"

namespace allot {

// A budget that has too little for some replicas.
struct Overload {
  BudgetId budget = 0;
  Watts need;
  Watts spare;
  std::optional<JobId> kept_for;  // there is enough, but for this job's hold or pledge
};

// One of the grid's books in a what-if.
class Load {
 public:
  Load(const Grid& grid, Grid::Book book) : grid_(&grid), book_(book) {}

  // A replica that the book has goes or, with -1, stays after all.
  void lift(const Replica& replica, int sign = +1) { change(replica, sign, 0); }
  void add(const Replica& replica) { change(replica, 0, 1); }

  Watts spare(BudgetId id) const;
  // What it adds to the budget if the GPU is given to a job.
  Watts cost(BudgetId id, NodeId node, std::size_t gpu) const;
  // The first budget that these would add to, and take beyond what is usable.
  std::optional<Overload> overload(std::span<const Replica> replicas) const;

 private:
  struct Change {
    int lifted = 0;
    int added = 0;
  };

  void change(const Replica& replica, int lifted, int added);
  Watts weight(BudgetId id, NodeId node, std::size_t gpu) const;

  const Grid* grid_;
  Grid::Book book_;
  std::map<std::pair<NodeId, std::size_t>, Change> changes_;
  std::map<BudgetId, Watts> more_;
};

}  // namespace allot
