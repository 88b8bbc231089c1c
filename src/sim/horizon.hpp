#pragma once

#include "core/scheduler.hpp"
#include "sim/agenda.hpp"
#include "spec/scenario.hpp"

namespace allot {

// When a replay without `until` is over, although its nodes go on closing and opening for ever. A
// job that never ends, or never saves, comes and goes with them. So it is over once they concern no
// job, or a whole week has brought none further.
class Horizon {
 public:
  explicit Horizon(const Scenario& scenario);

  // A job has ended, or has saved some work.
  void note_headway(Time now) { headway_ = std::max(headway_, now); }
  bool is_past(Time next, const Scheduler& scheduler, const Agenda& agenda) const;

 private:
  Time headway_;  // that, or the last input
};

}  // namespace allot
