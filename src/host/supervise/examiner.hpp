#pragma once

#include <optional>
#include <string>

#include "host/supervise/probe.hpp"

namespace allot {

// Takes an attempt through `ready` and `verify`, and then keeps trying `live`.
class Examiner {
 public:
  Examiner(const Launch& launch, Spawner& spawner, Overseer& overseer);

  // The replicas have started.
  void begin();
  // The job is being stopped, so nothing more is asked of it.
  void give_up();

  // These two throw StartupError. `reaped` takes the end of any child.
  void tick();
  void reaped(pid_t child, int status);
  // The uptime at which `tick` has something to do.
  std::int64_t due() const;

  RunStage stage() const { return stage_; }
  bool verifying() const { return verifier_ > 0; }
  Exit::Fault fault() const { return fault_; }
  const std::string& detail() const { return detail_; }

 private:
  void enter(RunStage stage, std::size_t rank = 0);
  void pass_stage();
  void probe(const std::string& probe);
  void judge(const Probe::Result& result);
  void fail(Exit::Fault fault, std::string detail);

  const Launch* launch_;
  Spawner* spawner_;
  Overseer* overseer_;
  RunStage stage_;
  std::size_t rank_ = 0;  // of the replica that is being examined
  std::int64_t deadline_ = never_ms;
  std::optional<Probe> probe_;  // `ready` or `live`, by the stage
  std::optional<Probe> disk_;
  pid_t verifier_ = 0;
  int misses_ = 0;  // in a row
  std::string last_miss_;
  Exit::Fault fault_ = Exit::Fault::none;
  std::string detail_;
};

}  // namespace allot
