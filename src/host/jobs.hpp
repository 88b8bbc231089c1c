#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/shepherds.hpp"
#include "host/site.hpp"

namespace allot {

// The jobs that have not ended, and every change of their state. Each change reaches the scheduler
// and the journal at once, and the job's processes only after the commit.
class Jobs {
 public:
  // Takes over the jobs of the last server. `reconnect` then finds out what became of their runs.
  Jobs(EventLoop& loop, Site& site);
  void reconnect();

  const std::map<JobId, JobRecord>& live() const { return live_; }
  std::optional<JobRecord> find(JobId id) const;
  JobId next_id() const { return last_id_ + 1; }
  // The queue in which the scheduler has a job: its own, unless that had children at the start.
  std::string scheduled_queue(const JobRecord& job) const;

  JobId add(JobSpec spec, const Submitter& submitter);
  void cancel(JobId id);
  // `allot run` says how a run ended. It may say so twice; `tag` tells which run it means.
  void report_exit(JobId id, const Exit& exit, const std::optional<std::string>& tag);

  // The actions of a plan.
  void stop_at_time_limit(JobId id);
  void start(JobId id, const Placement& placement);
  void resize(JobId id, const Placement& placement, std::optional<Eviction> cause);
  void evict(JobId id, Eviction cause);
  void reject(JobId id, const std::string& cause);

  // Stops a job whose hardware is out of service. It waits again.
  void clear_out(JobId id, Eviction cause, std::optional<Millis> grace);

 private:
  struct Resizing {
    Placement placement;
    std::optional<Eviction> cause;
  };

  void recover();
  void begin_run(JobRecord& job, const Placement& placement, const char* event, Json fields);
  void launch(JobId id);
  void start_failed(JobRecord& job, const std::string& error);

  void stop(JobRecord& job, Ending why, const std::string& actor);
  void interrupt(JobRecord& job, Eviction cause, Millis grace, const std::string& actor);
  void halt(JobRecord& job, Halt order);

  void on_shepherd_gone(JobId id);
  void on_exit(JobRecord& job, const Exit& exit);
  // Its processes are gone, and it has not ended: it takes its new size, or waits again.
  void resume(JobRecord& job, bool ran);
  bool gains_only_working_gpus(const JobRecord& job, const Placement& next) const;
  void end(JobRecord& job, Ending ending, const std::string& actor);
  void remove_attempt(const JobRecord& job);

  Site* site_;
  Shepherds shepherds_;
  std::map<JobId, JobRecord> live_;
  // Not stored: under the next server, such a job waits again and starts at what size then fits.
  std::map<JobId, Resizing> resizing_;
  std::map<JobId, std::string> stand_in_queues_;
  JobId last_id_;
};

}  // namespace allot
