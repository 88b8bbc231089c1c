#pragma once

#include <string>
#include <vector>

#include "spec/scenario.hpp"

namespace allot::eval {

// A scenario's teams in Slurm's database. A team is an account, with its weight and limits. A job's
// QOS has its priority, caps what runs on the team's own quota, and says what it may preempt.
class SlurmAccounts {
 public:
  void make(const Scenario& scenario, const std::string& prefix);
  // REQUIRES: their jobs have ended.
  void remove();

  std::string account_of(const std::string& team) const;
  std::string qos_of(const JobSpec& job) const;

 private:
  void make_account(const QueueRules& team);
  void make_qos(const JobSpec& job);

  const Scenario* scenario_ = nullptr;
  std::string prefix_;
  std::vector<std::string> accounts_;
  std::vector<std::string> qos_;
};

}  // namespace allot::eval
