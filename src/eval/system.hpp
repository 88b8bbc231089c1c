#pragma once

#include <memory>
#include <string>
#include <vector>

#include "eval/observation.hpp"

namespace allot::eval {

struct Options {
  std::string kubeconfig;
  bool dra = false;
  std::string crash;      // a shell command that kills the scheduler and starts it again
  std::string configure;  // one that gives allot the policy in $ALLOT_EVAL_POLICY
  Millis settle{2'000};
  Millis patience{20'000};

  // After this long with no answer, the run has broken.
  Millis timeout() const { return patience * 3; }
};

// A job as it is now.
struct Sight {
  int replicas = 0;           // that hold their GPUs
  std::vector<NodeId> nodes;  // theirs, the first replica's first
  std::string run;            // differs after each start
  bool rejected = false;
  bool changing = false;  // the system is in the middle of something
  std::string detail;     // anything else whose change shows that it is not yet at rest

  bool operator==(const Sight&) const = default;
};

// A real scheduler, given one scenario after another. All but `check` throw if the run breaks.
class System {
 public:
  System() = default;
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  virtual std::string platform() = 0;
  // Throws Unplayable. It changes nothing.
  virtual void check(const Case& played) = 0;
  // `played` outlives the next `clean_up`.
  virtual void set_up(const Case& played) = 0;

  virtual void submit(std::size_t job) = 0;
  virtual void finish(std::size_t job) = 0;
  virtual void cancel(std::size_t job) = 0;
  // A drain, a failure or a resumption.
  virtual void change(NodeId node, ScenarioEvent::Kind kind) = 0;
  virtual std::vector<Sight> look() = 0;
  virtual std::string told(std::size_t job) = 0;

  // Asks the scheduler for something trivial. Its answer shows that it lives and has caught up.
  virtual void probe() = 0;
  virtual bool answered() = 0;

  // Removes what it has made for a scenario, even if `set_up` stopped half way.
  virtual void clean_up() = 0;
  // Waits for whatever is slow to go.
  virtual void close() {}
};

// allot, kube-scheduler, kueue or volcano.
std::unique_ptr<System> on_kubernetes(const std::string& name, const Options& options);
std::unique_ptr<System> on_slurm(const Options& options);

// Throws Unplayable if the scenario has something that no real system is given.
void check_playable(const Case& played, const Options& options);

// Plays it on a clock of its own, which moves on whenever the system has come to rest.
Observation play(const Case& played, System& system, const Options& options);

}  // namespace allot::eval
