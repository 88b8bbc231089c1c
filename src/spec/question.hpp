#pragma once

#include <functional>
#include <set>
#include <string>

#include "core/scheduler.hpp"
#include "spec/compile.hpp"
#include "spec/explain.hpp"

namespace allot {

// What a driver gives to have a question about a job answered. The scheduler is not changed.
struct Question {
  const Scheduler* scheduler = nullptr;
  JobCompiler* compiler = nullptr;
  JobLabel label;
  ClockTime clock_time;
  Time now;
  std::set<JobId> ending;  // the jobs that are stopping, and will not wait again
  // What the job would ask for with other keys, if the compiler alone cannot tell.
  std::function<JobRequest(const JobSpec&)> changed;
  Phrases phrases;
};

}  // namespace allot
