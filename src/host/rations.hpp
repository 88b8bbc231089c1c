#pragma once

#include <map>
#include <vector>

#include "host/caller.hpp"
#include "host/jobs.hpp"

namespace allot {

// The user has too much in the server already. It passes as their jobs end.
struct OverRation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// About what a job takes, in memory and in the journal.
std::size_t bytes_of(const JobSpec& spec, const Submitter& submitter);

// How much of the server's memory each user's jobs may take.
class Rations {
 public:
  explicit Rations(const Jobs& jobs);

  // Throws OverRation unless the caller may have that many more live jobs, of that size in all.
  void check(const Caller& caller, std::size_t jobs, std::size_t bytes);
  // Likewise for that many more services, each of which takes descriptors even while it sleeps.
  void check_services(const Caller& caller, std::size_t more) const;
  void add(const JobRecord& job);
  // How many more new constraints the caller's jobs may state; null if there is no limit.
  std::size_t* constraints_left(const Caller& caller);

 private:
  struct Holding {
    std::map<JobId, std::size_t> jobs;  // some may have ended
    std::size_t bytes = 0;
    std::size_t sweep_at = 0;
  };

  void forget_ended(Holding& holding) const;

  const Jobs* jobs_;
  std::map<uid_t, Holding> holdings_;
  std::map<uid_t, std::size_t> constraints_left_;
};

}  // namespace allot
