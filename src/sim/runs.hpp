#pragma once

#include <optional>
#include <vector>

#include "core/progress.hpp"
#include "sim/horizon.hpp"
#include "sim/recorder.hpp"
#include "sim/wattmeter.hpp"

namespace allot {

// The jobs of a replay that are no services, from each start to the next stop: their places, their
// work, and the step that each takes next.
class Runs {
 public:
  Runs(const Scenario& scenario, Scheduler& scheduler, Recorder& recorder, Agenda& agenda,
       Wattmeter& wattmeter, Horizon& horizon);

  void start(std::size_t job, Placement placement);
  void become_ready(std::size_t job);
  // `cause` is the journal's fields; null if it changes size for nobody.
  void resize(std::size_t job, Placement placement, const Json& cause);
  void evict(std::size_t job, const Json& cause);
  // An evicted job that would still be stopping then is killed, and saves nothing.
  void kill_by(std::size_t job, Time by);
  void stop(std::size_t job, std::optional<Target> failed);
  // Gives back what any job has, and drops its next step.
  void vacate(std::size_t job);

 private:
  struct Run {
    Progress progress;
    Placement placement;  // empty unless it has resources
    bool killed = false;
  };

  Time now() const { return recorder_->now(); }
  const Cluster& cluster() const { return scheduler_->state().cluster(); }
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }
  Outcome& outcome(std::size_t job) const { return recorder_->result.outcomes[job]; }
  Tenancy tenancy(std::size_t job) const;
  Json fields_of(std::size_t job, const Placement& placement) const;

  // Notes its size, too.
  double speed_on(std::size_t job, const Placement& placement) const;
  void occupy(std::size_t job, Placement placement);
  void change_state(std::size_t job, Outcome::State state);
  void plan_work(std::size_t job);

  const Scenario* scenario_;
  Scheduler* scheduler_;
  Recorder* recorder_;
  Agenda* agenda_;
  Wattmeter* wattmeter_;
  Horizon* horizon_;
  std::vector<Run> runs_;  // by job
};

}  // namespace allot
