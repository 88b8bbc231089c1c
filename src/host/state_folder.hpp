#pragma once

#include <set>
#include <string>

#include "core/placement.hpp"
#include "host/supervise/attempt.hpp"
#include "os/fd.hpp"

namespace allot {

// The journals that a state folder may have.
inline constexpr const char* server_journal = "journal.db";
inline constexpr const char* cluster_journal = "cluster.db";
inline constexpr const char* shadow_journal = "shadow.db";

// Begins the name of the attempt, and of the cgroup, in which a `notify` command runs.
inline constexpr const char* notify_prefix = "notify-";

// $XDG_STATE_HOME/allot, or ~/.local/state/allot.
std::string default_state_folder();

// Where a server keeps its journal, logs and attempts. Only one server can have it at a time.
class StateFolder {
 public:
  explicit StateFolder(const std::string& path);

  const std::string& path() const { return path_; }
  std::string journal() const { return path_ + "/" + server_journal; }
  std::string log(JobId job) const { return path_ + "/logs/" + std::to_string(job) + ".log"; }
  std::string attempts() const { return path_ + "/attempts"; }
  // Each has a folder of its own, so that after a crash one's end is never taken for the next's.
  Attempt attempt(JobId job, int number) const;

  // Removes what a crash left of attempts whose end is already in the journal.
  void remove_attempts_except(const std::set<std::string>& folders) const;

 private:
  std::string path_;
  Fd lock_;
};

}  // namespace allot
