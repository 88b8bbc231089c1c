#pragma once

#include <array>
#include <deque>

#include "core/backlog.hpp"

namespace allot {

// Keeps searches for victims that find none from costing more than all else in a large cluster.
//
// Each event and each second earns some work. While that is overdrawn, a line whose search fails
// rests: it looks only at the nodes that change, until it is its turn for a search of any length.
class Pacer {
 public:
  explicit Pacer(std::size_t nodes);

  void earn(Time now);
  bool allows_depth(const Line& line) const;
  // After a search that failed. The lines that claim quota wait apart from the many that do not.
  void charge(QueueId queue, Line& line, std::size_t work, bool complete, bool claims_quota);
  // Wakes a line that is owed a search, if one is due, and says whether it did.
  bool wake_one(Backlog& backlog);
  Time next_turn() const { return next_turn_; }

 private:
  bool is_empty() const { return resting_[0].empty() && resting_[1].empty(); }
  void plan_turn();

  std::int64_t nodes_;
  bool unpaced_;
  double credit_;
  Time now_;
  Time next_turn_ = end_of_time;
  std::array<std::deque<std::pair<QueueId, Traits>>, 2> resting_;
  std::size_t side_ = 0;
};

}  // namespace allot
