#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "eval/case.hpp"
#include "sim/simulator.hpp"

namespace allot::eval {

// The scenario cannot be put to this system. That says nothing of what the system supports.
class Unplayable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What a system did with a scenario.
struct Observation {
  std::vector<Outcome> outcomes;              // by job
  std::map<std::size_t, std::string> broken;  // by job: when it first held GPUs in part
  std::map<std::size_t, std::string> told;    // by job, at the end
  std::optional<Time> restless;               // the first instant at which it did not come to rest
  std::vector<std::string> story;
};

// One expectation, and what was seen of it.
struct Check {
  bool met = false;
  std::string observed;
  bool control = false;
};

Observation simulate(const Case& played);

std::vector<Check> judge(const Case& played, const Observation& observation);
MilliGpus gpus_running(const Scenario& scenario, const std::vector<Outcome>& outcomes,
                       const std::string& queue);

}  // namespace allot::eval
