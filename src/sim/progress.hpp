#pragma once

#include <optional>

#include "spec/job.hpp"

namespace allot {

// How much of a job's work is done, and so when it finishes. Work is counted in milliseconds of one
// replica, which keeps an elastic job's exact.
class OldProgress {
 public:
  explicit OldProgress(const JobSpec& job) : job_(&job) {}

  void start(Time now, int replicas);
  void resize(Time now, int replicas);
  // From its eviction on, a job does no work.
  void halt(Time now);
  // Ends the run, and loses what was not saved. A job whose hardware fails has no time to save.
  void stop(Time now, bool failed);

  // When the present run gets, or got, to work.
  Time ready_at() const { return ready_; }
  // None if it never ends. REQUIRES: it runs, and was not halted.
  std::optional<Time> finish_at() const;

 private:
  void end_spell(Time now);

  const JobSpec* job_;
  bool has_run_ = false;
  int replicas_ = 0;
  Time ready_ = end_of_time;
  Millis saved_;  // the work of earlier runs
  // Of the present run, up to `ready_`: how long it has worked, the work, and the part of that
  // which a periodic checkpoint holds.
  Millis worked_;
  Millis work_;
  Millis checkpointed_;
};

}  // namespace allot
