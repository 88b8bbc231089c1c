#pragma once

#include <optional>

#include "core/request.hpp"

namespace allot {

// How much of a job's work is done, and so when it finishes. The scheduler follows each estimate
// with it and a replay each true duration, so the two agree to the millisecond where those do.
// Work is milliseconds times speed.
class Progress {
 public:
  struct Costs {
    Checkpoint checkpoint;
    Millis startup;  // of each start
    Millis restart;  // of each later start, and each change of size
  };

  explicit Progress(const Costs& costs) : costs_(costs) {}

  void start(Time now, double speed);
  void resize(Time now, double speed);
  // From its eviction on, a job does no work.
  void halt(Time now);
  // Ends the run, and loses what was not saved. A job whose hardware fails has no time to save.
  void stop(Time now, bool failed);
  // For a job that has run before this began to follow it.
  void restore(double saved);
  // From now on, the present run goes at another speed.
  void correct(Time now, double speed);

  // When the present run gets, or got, to work; `end_of_time` if there is none.
  Time ready_at() const { return ready_; }

  double done(Time now) const;
  double saved() const { return saved_; }
  // REQUIRES: it runs, and was not halted.
  Time finish_at(double work) const;

 private:
  void end_spell(Time now);

  Costs costs_;
  bool has_run_ = false;
  double speed_ = 0;
  Time ready_ = end_of_time;
  double saved_ = 0;  // the work of earlier runs
  // Of the present run, up to `ready_`: how long it has worked, the work, and the part of that
  // which a periodic checkpoint holds.
  Millis worked_;
  double work_ = 0;
  double checkpointed_ = 0;
};

// Rounded up to a millisecond.
Millis time_for(double work, double speed);

}  // namespace allot
