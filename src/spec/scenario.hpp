#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/config.hpp"

namespace allot {

struct ScenarioEvent {
  enum class Kind { cancel, drain, resume, fail, withdraw, throttle, unthrottle, meter };

  Time at;
  Kind kind = Kind::cancel;
  std::size_t job = 0;  // of a cancel: an index into the jobs
  Target target;        // of those that are about hardware
  Millis grace = default_withdrawal_grace;
  std::string budget;  // whose meter shows `draw` from now on, or nothing
  std::optional<Watts> draw;
};

const char* to_string(ScenarioEvent::Kind kind);

// One thing that a scenario says must be so at the end.
struct Expectation {
  std::size_t job = 0;
  std::string key;     // start, finish, state, ...
  std::string wanted;  // as the simulator would write it
  Origin origin;
};

// The tasks of an array, which stand together among a scenario's jobs.
struct ScenarioArray {
  std::size_t first = 0;
  std::size_t size = 0;
  int max_parallel = 0;
};

struct Scenario {
  Config config;
  Cluster cluster;
  std::vector<JobSpec> jobs;          // in file order, each with its own name
  std::vector<ScenarioEvent> events;  // in file order
  std::optional<Time> until;
  std::vector<Expectation> expectations;
  Rules rules;
  std::map<std::string, ScenarioArray> arrays;  // by name
  std::map<std::string, Watts> draws;           // by job: on each of its GPUs
};

// Throws for a name that none of the scenario's jobs has, and suggests the nearest.
[[noreturn]] void fail_unknown_job(const Value& name, const Scenario& scenario);

// Reads a scenario, and adds the nodes and jobs of CSV files after its own.
Scenario read_scenario(const Value& document, const std::vector<std::string>& node_files = {},
                       const std::vector<std::string>& job_files = {});

}  // namespace allot
