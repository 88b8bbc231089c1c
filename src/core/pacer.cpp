#include "core/pacer.hpp"

#include <algorithm>
#include <utility>

#include "core/clearing.hpp"

namespace allot {
namespace {

// Work is counted in nodes looked at.
constexpr double work_per_event = 16;
constexpr double millis_per_cluster = 240'000;  // the time that earns one look at every node
constexpr double most_clusters_saved = 8;
constexpr std::size_t trifle = 8;
constexpr Millis shortest_rest{1000};

}  // namespace

Pacer::Pacer(std::size_t nodes)
    : nodes_(static_cast<std::int64_t>(nodes)),
      unpaced_(nodes <= small_cluster),
      credit_(most_clusters_saved * static_cast<double>(nodes)) {}

void Pacer::earn(Time now) {
  if (now == now_) return;
  const auto nodes = static_cast<double>(nodes_);
  credit_ = std::min(credit_ + work_per_event + nodes * (now - now_).real() / millis_per_cluster,
                     most_clusters_saved * nodes);
  now_ = now;
}

bool Pacer::allows_depth(const Line& line) const {
  return unpaced_ || line.memory.granted || (credit_ > 0 && is_empty());
}

void Pacer::charge(QueueId queue, Line& line, std::size_t work, bool complete, bool claims_quota) {
  line.memory.granted = false;
  if (unpaced_ || (complete && work <= trifle)) return;
  // A debt is never so large that the next turn is long in coming.
  credit_ = std::max(credit_ - static_cast<double>(work), -2.0 * static_cast<double>(nodes_));
  if (complete && credit_ > 0) return;
  line.memory.resting = true;
  line.memory.owed = !complete;
  resting_.at(claims_quota ? 0 : 1).emplace_back(queue, line.traits);
  if (next_turn_ == end_of_time) plan_turn();
}

void Pacer::plan_turn() {
  const double repaid = -credit_ / static_cast<double>(nodes_) * millis_per_cluster;
  next_turn_ =
      is_empty() ? end_of_time
                 : now_ + shortest_rest + Millis{static_cast<std::int64_t>(std::max(repaid, 0.0))};
}

bool Pacer::wake_one(Backlog& backlog) {
  if (now_ < next_turn_) return false;
  while (credit_ > 0 && !is_empty()) {
    side_ = resting_.at(1 - side_).empty() ? side_ : 1 - side_;
    const auto [queue, traits] = resting_.at(side_).front();
    resting_.at(side_).pop_front();
    Line* line = backlog.find(queue, traits);
    if (line == nullptr || !line->memory.resting) continue;
    line->memory.resting = false;
    if (!std::exchange(line->memory.owed, false)) continue;
    line->memory.granted = true;
    backlog.refresh(queue, *line);
    return true;
  }
  plan_turn();
  return false;
}

}  // namespace allot
