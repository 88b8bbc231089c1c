#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/enclosures.hpp"
#include "host/housekeeper.hpp"
#include "host/notifier.hpp"
#include "host/shepherds.hpp"
#include "host/site.hpp"

namespace allot {

// The jobs that have not ended, and every change of their state. Each change reaches the scheduler
// and the journal at once, and the job's processes only after the commit.
class Jobs {
 public:
  // Takes over the jobs of the last server. `reconnect` then finds out what became of their runs.
  Jobs(EventLoop& loop, Site& site, Equipment& equipment);
  void reconnect();

  const std::map<JobId, JobRecord>& live() const { return live_; }
  std::optional<JobRecord> find(JobId id) const;
  JobId next_id() const { return last_id_ + 1; }
  // The queue in which the scheduler has a job: its own, unless that had children at the start.
  std::string scheduled_queue(const JobRecord& job) const;

  // Why a waiting job is not being considered for now, if it is not.
  std::optional<std::string> pause_of(const JobRecord& job) const;

  std::vector<Finding> findings() const { return enclosures_.findings(); }

  JobId add(JobSpec spec, const Submitter& submitter);
  void cancel(JobId id, const std::string& actor);

  // For an `allot run`. It may say a thing twice, or late; `tag` tells which run it means.
  bool may_launch(JobId id) const { return enclosures_.is_open(id); }
  Launch launch_of(const JobRecord& job) const;
  // Moves a process of the job's owner into its cgroup. Throws InputError.
  void admit(JobId id, const std::string& tag, pid_t process);
  void report_stage(JobId id, RunStage stage, const std::string& tag);
  // The run is over only once it `is_closing` no more.
  void report_exit(JobId id, const Exit& exit, const std::optional<std::string>& tag);
  bool is_closing(JobId id) const { return enclosures_.is_closing(id); }

  // The actions of a plan.
  void stop_at_time_limit(JobId id);
  void start(JobId id, const Placement& placement);
  void resize(JobId id, const Placement& placement, std::optional<Eviction> cause);
  void evict(JobId id, Eviction cause);
  void reject(JobId id, const std::string& cause);

  // Stops a job whose hardware is out of service. It waits again.
  void clear_out(JobId id, Eviction cause, std::optional<Millis> grace, const std::string& actor);
  // Ends a job that holds resources, for something that it did.
  void expel(JobId id, Ending why, std::optional<Millis> grace);
  // Tells a job's owner of something: in the journal, in `why`, and through `notify`.
  void warn(JobId id, const std::string& reason, const std::string& message);

 private:
  struct Resizing {
    Placement placement;
    std::optional<Eviction> cause;
  };

  void recover();
  JobRequest request_of(const JobRecord& job) const;

  void stop(JobRecord& job, Ending why, const std::string& actor);
  void interrupt(JobRecord& job, Eviction cause, Millis grace, const std::string& actor);
  void halt(JobRecord& job, Halt order);
  void pass_on_halt(const JobRecord& job);
  void end(JobRecord& job, Ending ending, const std::string& actor);

  // runs.cpp
  void begin_run(JobRecord& job, const Placement& placement, const char* event, Json fields);
  // The job, if it is in that attempt and the attempt is not being closed.
  JobRecord* running(JobId id, const std::string& tag);
  void launch(JobRecord& job, std::string error);
  void force_out(JobId id, const std::string& tag);
  void on_shepherd_gone(JobId id);
  void close(JobRecord& job, const Exit& exit);
  // In each of the rest, its processes are gone.
  void start_failed(JobRecord& job, const std::string& error);
  void on_loss(JobRecord& job, bool ran);
  void on_exit(JobRecord& job, const Exit& exit);
  // Ends the job, unless `retries` or `restart` give it another attempt after a pause.
  void conclude(JobRecord& job, Ending ending);
  void rest(JobRecord& job);
  // It was interrupted: it takes its new size, or waits again.
  void resume(JobRecord& job, bool ran);
  bool gains_only_working_gpus(const JobRecord& job, const Placement& next) const;
  void leave_attempt(JobRecord& job);
  // Whether its `allot run` has gone.
  bool deserted(const JobRecord& job) const;

  EventLoop* loop_;
  Site* site_;
  Enclosures enclosures_;
  Notifier notifier_;
  Housekeeper housekeeper_;
  Shepherds shepherds_;
  std::map<JobId, Timer> timers_;  // for the end of a grace, or of a pause
  std::map<JobId, JobRecord> live_;
  // Not stored: under the next server, such a job waits again and starts at what size then fits.
  std::map<JobId, Resizing> resizing_;
  std::map<JobId, std::string> stand_in_queues_;
  JobId last_id_;
};

}  // namespace allot
