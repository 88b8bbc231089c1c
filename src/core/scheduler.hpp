#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/backlog.hpp"
#include "core/checker.hpp"
#include "core/ledger.hpp"
#include "core/placer.hpp"
#include "core/refusal.hpp"
#include "core/shares.hpp"

namespace allot {

// A job as the core sees it: only what its owner declared.
struct JobRequest {
  JobId id = 0;
  std::string queue;
  Shape shape;
  int priority = 0;
  Time submitted;
  std::optional<Millis> max_wait;
  std::optional<Millis> time_limit;
};

// What a driver must do.
struct Plan {
  struct Start {
    JobId job;
    Placement placement;
  };
  struct Rejection {
    JobId job;
    ShapeId shape;  // for `Scheduler::explain`
  };

  std::vector<Start> starts;          // answer each with `end` or `start_failed`
  std::vector<JobId> over_time;       // past `time_limit`; they hold their resources until `end`
  std::vector<Rejection> rejections;  // past `max_wait`; the scheduler has forgotten them
  std::optional<Time> wake_at;        // decide again then, even if nothing else happens
};

// The scheduler: changes in, `decide`, a plan out. It has no clock, I/O, threads or randomness, so
// the same calls always give the same plans. Time must not run backwards between calls.
class Scheduler {
 public:
  Scheduler(const Cluster& cluster, std::unique_ptr<Policy> policy, Millis half_life);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Why a job of this shape could never run, if that is so.
  std::optional<Refusal> never_fits(const Shape& shape) const;
  // Queues a job. One that `never_fits` would wait for ever.
  void submit(const JobRequest& request);
  // Takes over a job that was started before this scheduler existed.
  void adopt(const JobRequest& request, const Placement& placement, Time started, Time now);
  // Forgets a job, waiting or running, and frees what it held.
  void end(JobId job, Time now);
  // The driver could not carry out a start. The job waits again, after a pause that grows.
  void start_failed(JobId job, Time now);

  // Does a bounded amount of work. If there is more, the plan's `wake_at` is `now`.
  // Throws std::logic_error, rather than return a start that the checker refuses.
  Plan decide(Time now);

  // Why a job of this shape does not fit now; nothing if it does.
  std::optional<Refusal> explain(ShapeId shape) const;
  ShapeId shape_of(JobId job) const { return jobs_.at(job).ticket.shape; }
  std::vector<ShapeId> waiting_shapes() const { return backlog_.shapes(); }
  const Shapes& shapes() const { return shapes_; }
  const Ledger& ledger() const { return ledger_; }

 private:
  enum class Stage { waiting, pausing, running };
  using Timers = std::set<std::pair<Time, JobId>>;

  struct Job {
    Ticket ticket;
    MilliGpus demand;
    std::optional<Time> give_up_at;
    std::optional<Millis> time_limit;
    Stage stage = Stage::waiting;
    Time stage_ends;  // of a pause, or at the time limit
    int failed_starts = 0;
  };

  Job& enter(const JobRequest& request);
  void begin_waiting(Job& job);
  void stop_waiting(Job& job);
  void begin_running(Job& job, const Placement& placement, Time started, Time now);
  void stop_running(Job& job, Time now);
  void wake(Time now);
  Ticket next_in_order(Time now);
  bool start_what_fits(Time now, Plan& plan);
  std::optional<Time> next_timer() const;

  Shapes shapes_;
  std::unique_ptr<Policy> policy_;
  Ledger ledger_;
  Ledger idle_;  // never changes: the cluster with nothing on it
  Placer placer_;
  Checker checker_;
  Shares shares_;
  Backlog backlog_;
  std::unordered_map<JobId, Job> jobs_;
  std::set<NodeId> freed_;  // nodes that gained room since the last decision
  Timers pauses_;
  Timers time_limits_;
  Timers max_waits_;
  std::int64_t arrivals_ = 0;
};

}  // namespace allot
