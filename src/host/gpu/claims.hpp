#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/gpu/claim_file.hpp"
#include "host/site.hpp"

namespace allot {

// Keeps two servers from giving out one GPU. A server writes what it wants and then reads what the
// others have, so of two that try at once, at least one sees the other.
//
// A GPU is the first server's that claims it, until that is down and its jobs there have ended.
// Anyone can write a claim, so root's server yields only to others' jobs, and takes precedence
// over their servers.
class Claims {
 public:
  explicit Claims(const Site& site);
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims();

  // Tries for these GPUs, and gives up all others. Returns why, for each that it cannot have now.
  std::map<std::string, std::string> refresh(const std::set<std::string>& wanted);

  // An attempt is about to start. Returns why it must not, if so; `end` follows either way.
  std::string begin(const JobRecord& job);
  // It runs already. The next `refresh` says so.
  void adopt(const JobRecord& job);
  void end(const JobRecord& job);

  // Why other servers cannot see this one's claim; empty if they can.
  const std::string& error() const { return error_; }

 private:
  std::vector<std::string> folders() const;
  void write();
  void read_rivals();
  bool outranked_by(const Claim& rival) const;
  const Claim* holder_of(const std::string& gpu, bool owned) const;
  const Claim* user_of(const std::string& gpu) const;
  void acquire(const std::set<std::string>& wanted, std::map<std::string, std::string>& refused);
  void wait_for_users(std::map<std::string, std::string>& refused);

  const Site* site_;
  bool root_;
  std::string state_folder_;
  std::string lock_folder_;
  ClaimFile file_;
  std::string error_;
  bool unwritten_ = true;
  std::set<std::string> owned_;
  std::map<std::string, GpuUse> uses_;  // by tag

  std::vector<Claim> rivals_;                // with only the uses that may still run
  std::map<std::string, Time> quiet_since_;  // uses of dead servers, in which nothing runs
  std::map<std::string, Time> taken_at_;     // root's GPUs on which others' jobs may be left
};

}  // namespace allot
