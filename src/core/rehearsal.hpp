#pragma once

#include <set>
#include <vector>

#include "core/scheduler.hpp"

namespace allot {

// A copy of the scheduler, played by itself to see what becomes of one job. Nothing arrives, a job
// ends only at its time limit, and one that is told to stop takes all of its `stop_grace`.
class Rehearsal {
 public:
  enum class End {
    starts,
    gives_up,  // at its `max_wait`
    stalls,    // nothing that is known to happen lets it start
    too_far,   // it was played as far as is worth while
  };
  struct Taking {
    JobId victim;
    Rule rule;
  };

  // Of the jobs that are leaving, those in `ending` will not wait again.
  Rehearsal(Scheduler scheduler, JobId job, Time now, std::set<JobId> ending);

  // The job is submitted like this or, if it waits already, asks for this instead.
  void propose(const JobRequest& request);
  // Decides all that can be decided now.
  void settle();
  // Goes on in time until the job's fate is known.
  End play();

  const Scheduler& scheduler() const { return scheduler_; }
  Time now() const { return now_; }
  bool started() const { return stage() >= Stage::running; }
  bool claiming() const { return stage() == Stage::claiming; }
  bool gave_up() const { return gave_up_; }
  // Who was evicted or shrunk for the job.
  const std::vector<Taking>& takings() const { return takings_; }

 private:
  Stage stage() const;
  bool is_over() const { return gave_up_ || started(); }
  void decide();
  void expect_exit(JobId job, const std::optional<Plan::Cause>& cause);
  void take_exits();

  Scheduler scheduler_;
  JobId job_;
  Time now_;
  Time wake_at_;
  std::set<JobId> ending_;
  std::set<std::pair<Time, JobId>> exits_;
  std::vector<Taking> takings_;
  bool gave_up_ = false;
};

}  // namespace allot
