#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "core/placement.hpp"
#include "core/shape.hpp"
#include "core/shares.hpp"

namespace allot {

// A job's place in its queue: higher priority first, then the older.
struct Ticket {
  JobId job = 0;
  QueueId queue = 0;
  ShapeId shape = 0;
  int priority = 0;
  std::int64_t arrival = 0;

  bool operator<(const Ticket& other) const {
    return std::tie(other.priority, arrival) < std::tie(priority, other.arrival);
  }
};

// The waiting jobs. Those of one shape fit or fail together, so only the first of each shape in
// each queue is a candidate, and a shape that was refused sleeps until it is woken.
class Backlog {
 public:
  void add(const Ticket& ticket);
  void remove(const Ticket& ticket);

  void put_to_sleep(ShapeId shape);
  void wake_if(const std::function<bool(ShapeId)>& could_fit);

  // By queue, in order. A queue with no candidate is absent.
  const std::map<QueueId, std::set<Ticket>>& candidates() const { return candidates_; }
  // The shapes that some job waits with, ascending.
  std::vector<ShapeId> shapes() const;

 private:
  struct Lines {
    std::map<QueueId, std::set<Ticket>> by_queue;
    bool asleep = false;
  };

  void withdraw(const Ticket& head);

  std::map<ShapeId, Lines> lines_;
  std::map<QueueId, std::set<Ticket>> candidates_;
};

}  // namespace allot
