#pragma once

#include <map>
#include <optional>

#include "host/site.hpp"
#include "os/timer.hpp"

namespace allot {

// Follows jobs' progress files: it learns their speeds, corrects their estimates in the scheduler,
// and keeps both for the next job of that user and name. A job that writes nothing costs no
// wake-up.
class Timekeeper {
 public:
  Timekeeper(EventLoop& loop, Site& site);

  // A record must stay where it is until it is forgotten.
  void watch(JobRecord& job);
  // Its processes are gone, and have left their last report.
  void finish(JobRecord& job);
  void forget(JobId id);
  // Tells the scheduler what has been learned of a job that it knows.
  void revise(const JobRecord& job) const;

  // What earlier jobs suggest for this one: `estimate`, `speeds`, and both as `flags`. Null if
  // nothing.
  Json offer(const JobSpec& job, uid_t owner) const;

 private:
  struct Run {
    JobRecord* job = nullptr;
    int mark = -1;  // inotify's
    Time looked_at;
    Time due = end_of_time;
    std::optional<std::pair<Time, double>> last;  // report that it is measured from
    Time revised_at;
  };

  void on_changes();
  void look_at_due();
  void set_timer() const;
  void look(Run& run);
  bool measure(Run& run) const;
  void remember(const JobRecord& job) const;
  Durations remembered(const JobSpec& job, uid_t owner) const;

  Site* site_;
  std::optional<EventLoop::Watch> changes_;  // none if the user has used up inotify: then it polls
  Timer timer_;
  std::map<JobId, Run> runs_;
};

}  // namespace allot
