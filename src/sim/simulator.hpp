#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "accounts/accounts.hpp"
#include "spec/json.hpp"
#include "spec/question.hpp"
#include "spec/scenario.hpp"

namespace allot {

enum class PolicyName { allot, best_fit, fgd };

PolicyName read_policy_name(const Value& value);
const char* to_string(PolicyName policy);

// Why is this job as it is, once all that happens at this instant has happened?
struct Inquiry {
  std::size_t job = 0;
  Time at;
};

struct Replay;

// A replay once all that happens at one instant has happened.
struct Rest {
  Question question;
  Accounts* accounts;
  const Replay* so_far;
  Time until;  // the next instant; `end_of_time` after the last
};

struct ReplayOptions {
  PolicyName policy = PolicyName::allot;
  std::function<void(const Json& event)> on_event;
  // Arrivals and ends so far, of twice the number of jobs.
  std::function<void(std::size_t done, std::size_t total)> on_progress;
  // After each round of due steps, one decision and carrying it out. An instant may have several.
  std::function<void(Time now)> on_instant;
  std::function<void(const Rest& rest)> on_rest;
  bool accounts = false;  // whether `on_event` also gets `account` events
  std::vector<Inquiry> inquiries;
  std::function<void(std::size_t inquiry, Json answer)> on_answer;
};

// What became of a job.
struct Outcome {
  enum class State {
    unsubmitted,
    waiting,
    starting,
    running,
    stopping,
    succeeded,
    failed,
    cancelled,
    asleep
  };

  State state = State::unsubmitted;
  std::optional<Time> start;  // its first
  std::optional<Time> last_start;
  std::optional<Time> end;
  // As it last ran.
  std::optional<NodeId> node;  // of its first replica
  int replicas = 0;
  int evictions = 0;  // not shrinks, nor stops by a failure
  int resizes = 0;
  std::string size;                                  // "2g" or "4", of a job with sizes
  std::optional<Time> promised;                      // first
  bool at_risk = false;                              // it was ever told so
  std::vector<std::optional<Millis>> request_waits;  // of a service, until each last began
};

const char* to_string(Outcome::State state);
// What the GPUs of a job in that state count as.
Use use_in(Outcome::State state);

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
