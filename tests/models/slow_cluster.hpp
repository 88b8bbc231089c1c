#pragma once

#include <map>
#include <optional>

#include "core/placement.hpp"
#include "spec/job.hpp"

namespace allot {

// What fits where, worked out from nothing each time by trying every choice of GPUs. It reads jobs
// as their owners wrote them, so it also checks their compilation into shapes.
class SlowCluster {
 public:
  explicit SlowCluster(Cluster cluster) : cluster_(std::move(cluster)) {}

  // The fewest nodes on which the job can start now; nothing if it cannot.
  std::optional<int> fewest_nodes(const JobSpec& job) const;
  bool is_legal(const JobSpec& job, const Placement& placement) const;

  void start(JobId id, const JobSpec& job, const Placement& placement) {
    running_[id] = {job, placement};
  }
  void end(JobId id) { running_.erase(id); }
  const std::map<JobId, std::pair<JobSpec, Placement>>& running() const { return running_; }

 private:
  using Gpus = std::vector<std::size_t>;

  bool takes(const JobSpec& job, NodeId node, int replicas) const;
  bool takes(const JobSpec& job, NodeId node, const Gpus& gpus, const std::string& model) const;
  int most_replicas(const JobSpec& job, NodeId node, const std::string& model,
                    unsigned taken) const;
  const GpuKind& kind_of(NodeId node, std::size_t gpu) const;

  Cluster cluster_;
  std::map<JobId, std::pair<JobSpec, Placement>> running_;
};

}  // namespace allot
