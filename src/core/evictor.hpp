#pragma once

#include <span>

#include "core/action.hpp"
#include "core/state.hpp"

namespace allot {

// The queues that others might take from, as things stand.
struct Donors {
  std::vector<QueueId> over_quota;  // with those over their share
  std::vector<QueueId> over_share;
  std::vector<GpuUnits> surpluses;  // by queue: the most that `fair-share` can take from it
  GpuUnits surplus;                 // their sum

  void survey(const State& state);
};

// Finds the least harmful set of victims that the rules allow, and the place that they leave.
class Evictor {
 public:
  struct Result {
    std::optional<Action> claim;
    std::size_t work = 0;  // about the number of nodes that it looked at
    bool complete = true;  // no node was left out that could have helped
  };

  Evictor(const State& state, const Donors& donors, const Job& job)
      : state_(&state), donors_(&donors), job_(&job) {}

  // Whether the job could put a replica on one of the nodes.
  bool has_hopes_of(std::span<const NodeId> nodes) const;
  // Looks at these nodes alone.
  Result search_only(std::span<const NodeId> nodes) const;
  // Looks at these nodes, then at those of the likeliest victims; if `deep`, until none is left.
  Result search(std::span<const NodeId> first, bool deep) const;

 private:
  struct Found;

  void search_on(const Variant& variant, bool credit, std::span<const NodeId> first, bool deep,
                 Found& best) const;
  void consider(const Variant& variant, bool credit, std::span<const NodeId> nodes,
                Found& best) const;
  bool may_evict_at_home() const;
  std::optional<Action> take_held_place() const;

  const State* state_;
  const Donors* donors_;
  const Job* job_;
};

// Whether a waiting job with this priority, and this much of its turn left, may evict the other.
inline bool goes_before(int priority, bool spent, const Evictable& other) {
  return other.priority < priority ||
         (other.priority == priority && !spent && !other.keeps_its_turn);
}

}  // namespace allot
