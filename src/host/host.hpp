#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/scheduler.hpp"
#include "host/gpu/inventory.hpp"
#include "host/shepherds.hpp"
#include "journal/store.hpp"
#include "spec/compile.hpp"
#include "spec/config.hpp"

namespace allot {

// One of several jobs that were submitted together is wrong, so none of them was taken.
struct JobError : InputError {
  JobError(const std::string& message, std::size_t job_index, bool job_never_fits)
      : InputError(message), index(job_index), never_fits(job_never_fits) {}
  std::size_t index;
  bool never_fits;
};

// The driver for one server. Changes gather in the journal's open transaction; `settle` commits
// them and only then acts on them, so nothing may be acknowledged before it returns.
class Host {
 public:
  // Takes over the jobs of the last server that used the folder.
  Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Config config,
       Labels labels);

  // Takes all the jobs, or throws JobError and takes none.
  std::vector<JobId> submit(const std::vector<Value>& jobs, const Submitter& submitter);
  void cancel(JobId id);
  // `allot run` says how its job ended.
  void report_exit(JobId id, const Exit& exit);

  // Decides, commits, then acts. Returns whether anything changed.
  bool settle();
  // How long until `settle` is due again, if nothing else happens.
  std::optional<std::int64_t> idle_ms() const;

  std::optional<JobRecord> find(JobId id);
  const std::map<JobId, JobRecord>& live_jobs() const { return live_; }
  // Why a job does not fit now, in words; empty if it does.
  std::string describe_wait(ShapeId shape) const;

  const Scheduler& scheduler() const { return scheduler_; }
  const Cluster& cluster() const { return cluster_; }
  const Inventory& inventory() const { return inventory_; }
  const StateFolder& folder() const { return *folder_; }
  const std::string& user() const { return user_; }
  Store& store() { return store_; }
  Time clock() const;
  std::string date_time(Time time) const;

 private:
  void recover();
  Placement held_by(const JobRecord& job) const;
  JobSpec read_submitted(const Value& keys, const Submitter& submitter) const;
  std::optional<std::string> never_fits(const JobSpec& spec);

  void carry_out(const Plan& plan);
  void start(JobRecord& job, const Placement& placement);
  void launch(JobId id);
  void start_failed(JobRecord& job, const std::string& error);
  void stop(JobRecord& job, Ending why, const std::string& actor);
  void on_shepherd_gone(JobId id);
  // Frees what the job holds, then `close`s it.
  void end(JobRecord& job, Ending ending, const std::string& actor);
  void close(JobRecord& job, Ending ending, const std::string& actor);
  // Journals an event, and stores the job as it now is.
  void record(const char* event, const JobRecord& job, const std::string& actor,
              const Json& fields);

  const StateFolder* folder_;
  Inventory inventory_;
  Config config_;
  std::string user_;
  Store store_;
  Cluster cluster_;
  JobCompiler compiler_;
  Scheduler scheduler_;
  Shepherds shepherds_;
  std::map<JobId, JobRecord> live_;
  JobId last_id_;
  // The journal's time is the uptime plus this, so setting the date moves no limit.
  Millis clock_offset_;
  std::optional<Time> wake_at_;
  std::vector<std::function<void()>> after_commit_;
};

}  // namespace allot
