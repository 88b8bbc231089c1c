#pragma once

#include <set>

#include "core/job.hpp"

namespace allot {

// Each job's alarms, in the order in which they come due.
class Timers {
 public:
  using Pending = std::set<std::pair<Time, JobId>>;

  // With no time, it only clears the alarm.
  void set(Job& job, Alarm alarm, std::optional<Time> at) {
    const auto index = static_cast<std::size_t>(alarm);
    std::optional<Time>& current = job.alarms.at(index);
    if (current == at) return;
    if (current) pending_.at(index).erase({*current, job.id});
    if (at) pending_.at(index).emplace(*at, job.id);
    current = at;
  }

  void clear(Job& job) {
    for (std::size_t alarm = 0; alarm < alarm_count; ++alarm)
      set(job, static_cast<Alarm>(alarm), std::nullopt);
  }

  const Pending& pending(Alarm alarm) const { return pending_.at(static_cast<std::size_t>(alarm)); }

  Time next() const {
    Time next = end_of_time;
    for (const Pending& each : pending_) {
      if (!each.empty()) next = std::min(next, each.begin()->first);
    }
    return next;
  }

 private:
  std::array<Pending, alarm_count> pending_;
};

}  // namespace allot
