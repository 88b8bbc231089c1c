#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spec/scenario.hpp"

namespace allot::eval {

// At the end, what the system says of a waiting job must contain one of the phrases.
struct Telling {
  std::size_t job = 0;
  std::string what;  // "the cause"
  std::vector<std::string> phrases;
};

// A scenario with its `requirement`: one row of the matrix.
struct Case {
  std::string name;
  Value document;
  Scenario scenario;
  std::string level;  // must, should or may; empty if not stated
  std::string need;
  std::optional<Time> crash;
  // Jobs whose `expect` only keeps a system from passing by doing nothing.
  std::vector<std::size_t> controls;
  std::vector<std::size_t> whole;  // jobs that must never hold GPUs with only some replicas
  std::vector<Telling> told;
  std::map<std::string, MilliGpus> gpus;  // by queue: what its jobs must be running on at the end

  // A key of the scenario's `policy`, if it states it.
  const Value* policy(const char* key) const;
};

// Files, and all YAML and JSON files below folders. Throws InputError.
std::vector<Case> read_cases(const std::vector<std::string>& paths);

}  // namespace allot::eval
