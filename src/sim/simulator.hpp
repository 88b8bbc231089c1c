#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/accounts.hpp"
#include "spec/json.hpp"
#include "spec/scenario.hpp"

namespace allot {

enum class PolicyName { allot, best_fit, fgd };

PolicyName read_policy_name(const Value& value);
const char* to_string(PolicyName policy);

struct ReplayOptions {
  PolicyName policy = PolicyName::allot;
  std::function<void(const Json& event)> on_event;
  // Arrivals and ends so far, of twice the number of jobs.
  std::function<void(std::size_t done, std::size_t total)> on_progress;
};

// What became of a job.
struct Outcome {
  enum class State { unsubmitted, waiting, starting, running, succeeded, failed, cancelled };

  State state = State::unsubmitted;
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<NodeId> node;  // of its first replica
};

const char* to_string(Outcome::State state);

struct Replay {
  Time until;
  std::vector<Outcome> outcomes;  // by job
  GpuSeconds gpu_seconds;
  double allocated_gpus = 0;  // at the end
  double peak_gpus = 0;
};

// Runs a scenario through the scheduler on a simulated clock.
Replay replay(const Scenario& scenario, const ReplayOptions& options);

}  // namespace allot
