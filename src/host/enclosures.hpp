#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "host/diagnostic.hpp"
#include "host/gpu/equipment.hpp"
#include "host/site.hpp"
#include "os/timer.hpp"
#include "os/worker.hpp"

namespace allot {

// What surrounds each attempt: its cgroup, its hold on its GPUs, and its folders. A record given
// here must stay where it is until it is closed. Each `done` is called at once or from the loop.
class Enclosures {
 public:
  Enclosures(EventLoop& loop, Site& site, Equipment& equipment);

  // Builds them, and notes them in the record. `error` is empty unless that failed. If `close`
  // comes first, `done` is never called.
  void open(JobRecord& job, std::function<void(const std::string& error)> done);
  // Takes over those that the last server built, or began to.
  void adopt(JobRecord& job);
  // Whether processes may join the attempt.
  bool is_open(JobId id) const;
  bool is_closing(JobId id) const;
  // Kills all that is inside. Once that is gone, notes what it used, gives its GPUs back and
  // removes its scratch space. The cgroup goes after the next commit.
  void close(JobId id, std::function<void()> done);

  // It outlasts `close`, so that the last report can be read. It goes after the next commit.
  void remove_progress_folder(JobRecord& job);

  // Removes what a crash has left of attempts that are not adopted.
  void sweep();
  // Kills what is in a cgroup of no attempt, and removes it.
  void discard(const Cgroup& cgroup);

  // Removes the checkpoints of jobs for which `expired` holds.
  void prune_checkpoints(const std::function<bool(JobId)>& expired);
  std::vector<Diagnostic> diagnostics() const;

 private:
  enum class Phase { opening, open, closing };
  struct Entry {
    JobRecord* job;
    Phase phase;
    std::function<void(const std::string&)> on_open;
    std::function<void()> on_closed;
  };

  std::string base() const;
  std::string folder_for(const char* kind, const JobRecord& job, const std::string& name) const;
  std::vector<std::string> own_entries(const char* kind) const;
  void remove_later(const std::string& folder);
  void confine(JobRecord& job) const;
  void on_equipped(JobRecord& job, const std::string& error);
  void make_progress_folder(JobRecord& job) const;
  void make_folders(JobRecord& job);
  void finish_opening(JobId id, const std::string& error);
  void empty(JobId id);
  void on_empty(JobId id);
  void when_empty(const Cgroup& cgroup, std::function<void()> then);
  void poll_dying();

  Site* site_;
  Equipment* equipment_;
  std::map<JobId, Entry> entries_;
  std::vector<std::pair<Cgroup, std::function<void()>>> dying_;
  std::int64_t poll_ms_ = 0;
  Timer poll_;
  Worker maker_;
  Worker remover_;  // apart, so that a job which leaves a million files delays no start
};

}  // namespace allot
