#pragma once

#include <map>
#include <set>
#include <string>

#include "core/scheduler.hpp"

namespace allot {

// What a replay's GPUs are measured to draw. One is measured once each job on it has been at work,
// with a `draw` of its own, for the policy's `sustain`.
class Wattmeter {
 public:
  Wattmeter(Scheduler& scheduler, Millis sustain) : scheduler_(&scheduler), sustain_(sustain) {}

  // From `ready` on, the job draws so much on each of its GPUs.
  void start(JobId job, Watts draw, Time ready);
  void stop(JobId job);
  Time next_reading() const { return due_.empty() ? end_of_time : due_.begin()->first; }
  // Gives the scheduler the readings that are due.
  void read(Time now);
  // What a scenario's events tell it.
  void read_meter(const std::string& budget, std::optional<Watts> draw, Time now);
  void throttle(const Target& target, bool throttled);

 private:
  struct Draw {
    Watts watts;
    Time known_at;
  };

  std::optional<Watts> draw_on(const Target& gpu, Time now) const;

  Scheduler* scheduler_;
  Millis sustain_;
  std::map<JobId, Draw> draws_;
  std::set<std::pair<Time, JobId>> due_;
};

}  // namespace allot
