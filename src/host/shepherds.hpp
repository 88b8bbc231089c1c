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
  using Listener = std::function<void(JobId)>;

  // The loop calls `on_gone` when a job's shepherd has ended, and `on_news` when it has noted a
  // stage.
  Shepherds(EventLoop& loop, const StateFolder& folder, Listener on_gone, Listener on_news)
      : loop_(&loop),
        folder_(&folder),
        on_gone_(std::move(on_gone)),
        on_news_(std::move(on_news)) {}

  Attempt attempt(const JobRecord& job) const { return folder_->attempt(job.id, job.attempt); }
  // Starts a submitted job's shepherd, or gives an `allot run` its folder. Throws if it cannot.
  void start(const JobRecord& job, const Launch& launch) const;
  // Watches a job's shepherd, whichever server started it. Returns false if it is gone already.
  bool watch(const JobRecord& job);
  bool watches(JobId job) const { return watches_.contains(job); }
  void ask_to_stop(const JobRecord& job, Millis grace) const;
  // An `allot run` hears of that through the API.
  void tell_limit(const JobRecord& job) const;
  void forget(JobId job);

 private:
  EventLoop* loop_;
  const StateFolder* folder_;
  Listener on_gone_;
  Listener on_news_;
  std::map<JobId, EventLoop::Watch> watches_;
  std::map<JobId, EventLoop::Watch> news_;
};

}  // namespace allot
