#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/amounts.hpp"

namespace allot {

using QueueId = std::size_t;

// The queues, all of equal weight, and which of them goes next. It knows nothing of placement.
class Shares {
 public:
  // The lower, the sooner.
  struct Standing {
    bool over_share = false;
    double use = 0;  // now, plus the recent mean

    auto operator<=>(const Standing&) const = default;
  };

  Shares(MilliGpus capacity, Millis half_life) : capacity_(capacity), half_life_(half_life) {}

  // The queue of that name, made on first use.
  QueueId queue(const std::string& name);

  // Demand is what a queue's jobs want, waiting or running; use is what the running ones have.
  void add_demand(QueueId queue, MilliGpus change);
  void add_use(QueueId queue, MilliGpus change, Time now);

  // An equal part of the capacity, plus an equal part of what other queues do not want.
  MilliGpus share(QueueId queue);
  // The standing of a queue whose next job wants `next`.
  Standing standing(QueueId queue, MilliGpus next, Time now);

 private:
  struct Queue {
    MilliGpus demand;
    MilliGpus use;
    double recent = 0;  // mean use, as of `changed`
    Time changed;
  };

  double recent_use(const Queue& queue, Time now) const;
  MilliGpus water_level() const;

  MilliGpus capacity_;
  Millis half_life_;
  std::map<std::string, QueueId> ids_;
  std::vector<Queue> queues_;
  std::multiset<MilliGpus> demands_;  // those above zero
  MilliGpus level_;                   // the most that any queue's share can be
  bool level_known_ = false;
};

}  // namespace allot
