#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/grid.hpp"
#include "core/request.hpp"

namespace allot {

// A second opinion on every start and growth. It keeps its own books and shares no logic with the
// placer or the ledger, so a fault in those stops the scheduler before a GPU is given out twice.
class Checker {
 public:
  explicit Checker(const Cluster& cluster);

  // What is wrong with giving a job this placement, if anything. One that runs may only add to its
  // own.
  std::optional<std::string> fault(JobId job, const Needs& needs, const Placement& placement) const;

  // The same for a place that need not be free yet.
  std::optional<std::string> misfit(const Needs& needs, const Placement& placement) const {
    return misfit(needs, placement, placement);
  }

  // The same, if only these of its replicas are on GPUs that are new to it.
  std::optional<std::string> misfit(const Needs& needs, const Placement& placement,
                                    std::span<const Replica> added) const;
  std::optional<std::string> overbooking(std::span<const Replica> replicas) const;
  // Of the grid it takes only the budgets and the GPUs' limits. Measured budgets are not judged.
  std::optional<std::string> overdraw(const Grid& grid, std::span<const Replica> replicas) const;
  // Whether they would be on a node that is its owner's at any time of their stay.
  static std::optional<std::string> trespass(const std::map<NodeId, Tenure>& tenures,
                                             std::span<const Replica> replicas, Opening stay);

  // In place of whatever the job held.
  void hold(JobId job, const Placement& placement);
  void release(JobId job);
  void set_in_service(const Target& target, bool in_service);

 private:
  struct GpuUse {
    std::int64_t shared = 0;
    std::array<std::int8_t, 8> slices{};  // how many have each memory slice
  };
  struct Use {
    std::int64_t cpus = 0;
    std::int64_t memory = 0;
    std::int64_t disk = 0;
    std::map<CounterId, std::int64_t> counters;
    std::vector<GpuUse> gpus;
  };

  void add(Use& use, const Replica& replica, int sign) const;

  std::optional<std::string> gang_fault(const Needs& needs, const Placement& placement) const;
  std::optional<std::string> mismatch(const Shape& shape, const Replica& replica) const;
  std::optional<std::string> gpu_mismatch(const Shape& shape, const Replica& replica) const;

  const Cluster* cluster_;
  std::vector<Use> use_;  // by node
  std::unordered_map<JobId, Placement> held_;
  std::set<Target> out_of_service_;
};

}  // namespace allot
