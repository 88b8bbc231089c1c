#pragma once

#include <functional>
#include <map>

#include "host/record.hpp"
#include "host/state_folder.hpp"
#include "os/event_loop.hpp"

namespace allot {

// The server's hold on the processes that run its jobs: a shepherd that it started for each
// submitted job, or the `allot run` that is its own job's shepherd.
class Shepherds {
 public:
  // `on_gone` is called from the loop when a job's shepherd has ended.
  Shepherds(EventLoop& loop, const StateFolder& folder, std::function<void(JobId)> on_gone)
      : loop_(&loop), folder_(&folder), on_gone_(std::move(on_gone)) {}

  Attempt attempt(const JobRecord& job) const { return folder_->attempt(job.id, job.attempt); }
  // Starts a submitted job's shepherd. Throws if it cannot.
  void start(const JobRecord& job) const;
  // Watches a job's shepherd, whichever server started it. Returns false if it is gone already.
  bool watch(const JobRecord& job);
  void ask_to_stop(const JobRecord& job) const;
  void forget(JobId job) { watches_.erase(job); }

 private:
  EventLoop* loop_;
  const StateFolder* folder_;
  std::function<void(JobId)> on_gone_;
  std::map<JobId, EventLoop::Watch> watches_;
};

}  // namespace allot
