#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/amounts.hpp"

namespace allot {

// Something that will happen. Within one instant, steps go in the order of their kinds, and then
// the scheduler decides.
struct Step {
  enum class Kind { ready, finish, stop, submit, service, event };

  Time at;
  Kind kind;
  std::size_t index;  // of a job, or of one of the scenario's events

  auto operator<=>(const Step&) const = default;
};

// The steps to come. Once it has arrived, a job has at most one: ready, finish or stop, or when a
// service is to be tended.
class Agenda {
 public:
  explicit Agenda(std::size_t jobs) : next_(jobs) {}

  // An arrival, or one of the scenario's events.
  void add(const Step& step) { steps_.insert(step); }
  // Replaces the job's next step.
  void set_next(std::size_t job, Step::Kind kind, Time at) {
    cancel(job);
    add(next_[job].emplace(Step{at, kind, job}));
  }
  void cancel(std::size_t job) {
    if (const std::optional<Step> step = std::exchange(next_[job], {})) steps_.erase(*step);
  }
  // REQUIRES: there is one.
  Step take_first() { return steps_.extract(steps_.begin()).value(); }

  // The last that was set, though it may have been taken.
  const std::optional<Step>& next_of(std::size_t job) const { return next_[job]; }
  Time next_time() const { return steps_.empty() ? end_of_time : steps_.begin()->at; }
  const std::set<Step>& steps() const { return steps_; }

 private:
  std::set<Step> steps_;
  std::vector<std::optional<Step>> next_;  // by job
};

}  // namespace allot
