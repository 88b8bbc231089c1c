#pragma once

#include <array>
#include <optional>

#include "accounts/sheet.hpp"

namespace allot {

inline constexpr std::array stage_names{"waiting", "preparing", "readying", "running",
                                        "recovering"};
inline constexpr std::array failure_names{"scheduling", "startup", "verify", "running"};

// Sums jobs' events onto the sheet of stages. For each stage a figure counts how often it was
// gone through ("waiting") and another its time ("waiting_seconds"); the others are "starts",
// "evictions", "runs_over" and "failed_in_verify". The first two also go on the sheet of nodes.
// Running counts as it goes, and any other stage when it ends.
class StageFold {
 public:
  // `by_job` also fills the sheet of jobs.
  explicit StageFold(bool by_job) : by_job_(by_job) {}

  // Times must not fall.
  void apply(const Json& event, Time t, Sheets& sums);
  // Brings the sums up to `t`.
  void settle(Time t, Sheets& sums);

  bool has_jobs_on(const std::string& node) const { return crowds_.contains(node); }

  Json save() const;
  void load(const Json& saved);

 private:
  enum class Phase { waiting, starting, running, asleep };
  struct Life {
    std::vector<std::string> who;  // id, name, user, queue
    Phase phase = Phase::waiting;
    Time since;
    std::optional<Time> interrupted;  // until it runs again
    std::vector<std::string> nodes;   // each once, in the order of its replicas
    bool beside = false;
    bool prepares = false;
  };

  void book(const Life& job, const std::string& name, double amount, Sheets& sums) const;
  void book_stage(const Life& job, const std::string& stage, Millis time, Sheets& sums) const;
  void book_on_each_node(const Life& job, const char* name, Sheets& sums) const;
  void start(Life& job, const Json& event, Time t, Sheets& sums);
  void begin_running(Life& job, Time t, Sheets& sums) const;
  void end_phase(Life& job, const Json& event, Time t, Sheets& sums) const;
  void place(Life& job, const Json& replicas);
  void leave(Life& job, const Json& event, Time t, Sheets& sums);

  bool by_job_;
  std::map<std::string, Life> jobs_;
  std::map<std::string, int> crowds_;  // how many jobs are on each node
};

}  // namespace allot
