#include "core/shares.hpp"

#include <algorithm>
#include <cmath>

namespace allot {

QueueId Shares::queue(const std::string& name) {
  const auto [entry, added] = ids_.try_emplace(name, queues_.size());
  if (added) queues_.emplace_back();
  return entry->second;
}

void Shares::add_demand(QueueId queue, MilliGpus change) {
  MilliGpus& demand = queues_[queue].demand;
  if (demand.any()) demands_.erase(demands_.find(demand));
  demand += change;
  if (demand.any()) demands_.insert(demand);
  level_known_ = false;
}

void Shares::add_use(QueueId queue, MilliGpus change, Time now) {
  Queue& state = queues_[queue];
  state.recent = recent_use(state, now);
  state.changed = now;
  state.use += change;
}

MilliGpus Shares::share(QueueId queue) {
  if (!level_known_) level_ = water_level();
  level_known_ = true;
  return std::min(queues_[queue].demand, level_);
}

Shares::Standing Shares::standing(QueueId queue, MilliGpus next, Time now) {
  const Queue& state = queues_[queue];
  return {state.use + next > share(queue), state.use.real() + recent_use(state, now)};
}

double Shares::recent_use(const Queue& queue, Time now) const {
  const double kept = std::exp2(-(now - queue.changed).real() / half_life_.real());
  return queue.recent * kept + queue.use.real() * (1 - kept);
}

MilliGpus Shares::water_level() const {
  MilliGpus left = capacity_;
  std::int64_t wanting = std::ssize(demands_);
  for (const MilliGpus demand : demands_) {
    if (demand * wanting > left) return {left.value / wanting};
    left -= demand;
    --wanting;
  }
  return capacity_;
}

}  // namespace allot
