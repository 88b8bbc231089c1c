#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"

namespace allot {

struct Shape;

// A second opinion on every start. It keeps its own books and shares no logic with the placer or
// the ledger, so a fault in those stops the scheduler before a GPU is given out twice.
class Checker {
 public:
  explicit Checker(const Cluster& cluster);

  // What is wrong with starting a job of this shape here, if anything.
  std::optional<std::string> fault(JobId job, const Shape& shape, const Placement& placement) const;

  void hold(JobId job, const Placement& placement);
  void release(JobId job);

 private:
  struct Use {
    std::int64_t cpus = 0;
    std::int64_t memory = 0;
    std::int64_t disk = 0;
    std::map<std::size_t, std::int64_t> gpus;

    void add(const Replica& replica, int sign);
  };

  std::optional<std::string> mismatch(const Shape& shape, const Replica& replica) const;
  std::optional<std::string> overbooking(const Placement& placement) const;

  const Cluster* cluster_;
  std::vector<Use> use_;  // by node
  std::map<JobId, Placement> held_;
};

}  // namespace allot
