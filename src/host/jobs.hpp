#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/enclosures.hpp"
#include "host/housekeeper.hpp"
#include "host/job_ref.hpp"
#include "host/notifier.hpp"
#include "host/pace/timekeeper.hpp"
#include "host/proxy/proxy.hpp"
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

  // Services' crews come after all the others.
  const std::map<JobId, JobRecord>& live() const { return live_; }
  std::optional<JobRecord> find(JobId id) const;
  // A task that has not been made yet has its array's id.
  std::optional<JobRecord> find(const JobRef& ref) const;
  JobId next_id() const { return last_id_ + 1; }
  // The queue in which the scheduler has a job: its own, unless that had children at the start.
  std::string scheduled_queue(const JobRecord& job) const;

  // What waits on a job's behalf, if anything: itself, a crew of a service, or a task.
  const JobRecord* waiter_of(const JobRecord& job) const;
  // Why a waiting job is not being considered for now, if it is not.
  std::optional<std::string> pause_of(const JobRecord& job) const;

  std::vector<Diagnostic> diagnostics() const { return enclosures_.diagnostics(); }

  const std::set<JobId>& services() const { return services_; }
  Demand demand(JobId service) const { return proxy_.demand(service); }
  const Timekeeper& timekeeper() const { return timekeeper_; }

  // A service comes with its `listener`.
  JobId add(JobSpec spec, Labels sources, const Submitter& submitter, Fd listener);
  void cancel(JobId id, const std::string& actor);
  // Also of a task that has not been made yet.
  void cancel(const JobRecord& job, const std::string& actor);
  // Those of an array's tasks that wait, made or not. The others go on.
  void cancel_waiting_tasks(JobId id, const std::string& actor);
  // Gives a job other keys. Of one that runs, only `name` and `time_limit` may differ.
  void amend(JobId id, JobSpec spec, const std::vector<std::string>& changed,
             const std::string& actor);
  // The tasks that an array has made, and that have not ended.
  std::vector<const JobRecord*> tasks_of(JobId array) const;
  static JobSpec array_task(const JobSpec& array, std::int64_t index);
  // What `allot exec` runs beside: the job, or a crew of a service, if that has processes.
  const JobRecord* occupant_of(JobId id) const;

  // For an `allot run`. It may say a thing twice, or late; `tag` tells which run it means.
  bool may_launch(JobId id) const { return enclosures_.is_open(id); }
  Launch launch_of(const JobRecord& job) const;
  // Moves a process of the job's owner into its cgroup. Throws InputError.
  void admit(JobId id, const std::string& tag, pid_t process);
  void report_stage(JobId id, RunStage stage, const std::string& tag);
  // The run is over only once it `is_closing` no more.
  void report_exit(JobId id, const Exit& exit, const std::optional<std::string>& tag);
  bool is_closing(JobId id) const { return enclosures_.is_closing(id); }

  // Asks for the crews that requests call for, and lets idle ones go. Due before each decision.
  void tend_services();
  // Lets go the jobs that were deferred, and makes the tasks whose turn is near. Likewise.
  void tend_deferred();
  Time next_deferred() const { return due_.empty() ? end_of_time : due_.begin()->first; }

  // The actions of a plan.
  void notice(const Plan::Notice& notice);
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

  // A crew has been told to stop, and is signalled once it has finished its requests.
  struct Drain {
    Drain(EventLoop& loop, std::function<void()> on_over) : timer(loop, std::move(on_over)) {}
    Timer timer;
    Time grace_ends = end_of_time;
    bool over = false;
  };
  static constexpr const char* sleep_reason = "sleep";

  void recover();
  void take_over(JobRecord& job, std::set<std::string>& attempts);
  JobRequest request_of(const JobRecord& job) const;
  // Notes in its record what the scheduler would need to know of it after a restart.
  void note_past(JobRecord& job) const;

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

  // deferrals.cpp
  void enter(JobRecord& job);
  void defer(JobRecord& job);
  void reconsider(JobRecord& job);
  std::string why_deferred(const JobRecord& job) const;
  void forget_deferral(const JobRecord& job);
  // It has started, stopped or ended, which others may be waiting for.
  void stir(const JobRecord& job);

  // arrays.cpp
  void open_array(JobRecord& array, bool is_new);
  void feed(JobRecord& array);
  JobRecord& make_task(JobRecord& array, std::int64_t index);
  void follow_tasks(JobRecord& array);
  void count_ended(const JobRecord& task);
  void stop_array(JobRecord& array, const Ending& why, const std::string& actor);
  void close_array(JobRecord& array);

  // amendments.cpp
  void set_aside(JobRecord& job);
  void amend_tasks(JobRecord& array, const std::vector<std::string>& changed);
  void pass_on_limit(const JobRecord& job) const;

  // services.cpp
  // Without a `listener` it makes one, and keeps trying if it cannot.
  void open_port(JobRecord& service, Fd listener);
  void meet_demand(JobRecord& service);
  void ask_for_crew(JobRecord& service, int size, bool evicted);
  JobRequest crew_request(const JobRecord& crew) const;
  bool is_draining(const JobRecord& crew);

  // crews.cpp
  std::vector<JobRecord*> crews_of(JobId service);
  void seat(JobRecord& crew);
  // Journals an event. Of a crew's it journals what that means for the service.
  void record(const char* event, JobRecord& job, const std::string& actor, Json fields);
  void record_placement(JobRecord& service, const JobRecord& crew, std::size_t had, Json fields);
  void record_state(JobRecord& service);
  void sum_up(JobRecord& service);
  // Withdraws a crew that waits.
  void dismiss(JobRecord& crew);
  // It is left for the caller to end, if no crew remains.
  void stop_service(JobRecord& service, const Ending& why, const std::string& actor);
  void end_crew(JobRecord& crew, const std::string& actor);

  EventLoop* loop_;
  Site* site_;
  Enclosures enclosures_;
  Notifier notifier_;
  Housekeeper housekeeper_;
  Shepherds shepherds_;
  Timekeeper timekeeper_;
  Proxy proxy_;
  std::set<JobId> services_;
  std::map<JobId, Drain> drains_;
  std::map<JobId, Timer> timers_;  // for the end of a grace, or of a pause
  std::map<JobId, JobRecord> live_;
  // Not stored: under the next server, such a job waits again and starts at what size then fits.
  std::map<JobId, Resizing> resizing_;
  std::map<JobId, std::string> stand_in_queues_;
  std::map<JobId, std::map<std::int64_t, JobId>> tasks_;  // the live ones of each array, by index
  std::set<std::pair<JobId, JobId>> dependents_;  // a job or an array, and one that waits for it
  std::set<std::pair<Time, JobId>> due_;          // for `tend_deferred`
  JobId last_id_;
};

}  // namespace allot
