#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/access.hpp"
#include "core/load.hpp"

namespace allot {

// GPUs that a search must leave alone.
using Closures = std::map<NodeId, GpuSet>;

// The power that one job may use: what the budgets have spare, less what is kept for the holds and
// pledges that bind it. Without budgets it allows everything, at no cost.
//
// A budget spans nodes, so no node's room can express it. A search therefore places the job as if
// there were none and, if that overloads one, tries again with the GPUs closed that it cannot have.
class Supply {
 public:
  // With `at_once`, what is still drawn by jobs that are leaving counts too.
  Supply(const State& state, const Access& access, bool at_once);

  // One of a job's planned replicas goes or, with -1, stays after all.
  void lift(JobId job, const Replica& replica, int sign = +1);
  void lift(JobId job);
  // Another job's replica comes.
  void add(const Replica& replica);
  // A claim, which is only planned so far, starts.
  void add_at_once(const Placement& claim);

  std::optional<Overload> overload(std::span<const Replica> replicas) const;
  // After an overload: closes the GPUs that cannot be powered beside as much of the placement as
  // can. Returns whether that closed any more.
  bool close_beyond(const Placement& placement, Closures& closed) const;

 private:
  struct Outlook {
    Load load;
    bool present = false;
    std::optional<JobId> kept_for;
    std::set<JobId> gone;  // by the time that job starts
  };

  void keep(JobId job, const Placement& place, std::set<JobId> gone);
  bool close_dearer(const Load& load, BudgetId budget, Watts least, const Closures& spared,
                    Closures& closed) const;

  const State* state_;
  std::vector<Outlook> outlooks_;
};

// Whether the two draw on a common budget.
bool shares_a_budget(const Grid& grid, const Placement& one, const Placement& other);
// Whether the replicas would take power that the holder needs.
bool takes_held_power(const State& state, const Hold& hold, const Placement& placement);
// Whether a budget keeps replicas of the fit off the node's free GPUs. It may change only with the
// node's room, or with `state.grid.version()`.
bool lacks_power(const State& state, const Form& form, const Fit& fit, NodeId node);

}  // namespace allot
