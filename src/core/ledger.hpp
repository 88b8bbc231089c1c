#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/placement.hpp"
#include "core/room.hpp"

namespace allot {

// Who holds what. This is the only place where that changes.
class Ledger {
 public:
  // The nodes that have the same room.
  struct Group {
    // No replica that wants more fits. One comparison with this rules out most of a busy cluster.
    MilliGpus largest_fit;
    Room room;
    std::set<NodeId> nodes;
    std::uint64_t serial = 0;  // no other group, past or present, has the same
  };

  explicit Ledger(const Cluster& cluster);

  // The ledger records and does not judge: a job adopted after a restart may hold more than a
  // changed machine has, and then what is free there is negative.
  void take(JobId job, const Replica& replica);
  void give_back_last(JobId job);
  void release(JobId job);

  const Cluster& cluster() const { return *cluster_; }
  const std::vector<Group>& groups() const { return groups_; }
  const Room& room(NodeId node) const { return groups_[books_[node].group].room; }
  GpuPart left(NodeId node, std::size_t gpu) const { return books_[node].left[gpu]; }
  // The node's room if the GPUs in `except` were full.
  Room room_without(NodeId node, std::span<const std::size_t> except) const;

  const Placement& placement(JobId job) const { return placements_.at(job); }
  // The jobs on a node, each with its number of replicas there.
  const std::map<JobId, int>& holders(NodeId node) const { return books_[node].holders; }

 private:
  struct Book {
    HostResources host;
    std::vector<GpuPart> left;  // by GPU
    std::map<JobId, int> holders;
    std::size_t group = 0;
  };

  void record(JobId job, const Replica& replica, int sign);
  void join_group(NodeId node);
  void leave_group(NodeId node);

  const Cluster* cluster_;
  std::vector<Book> books_;
  std::vector<Group> groups_;  // dense, because every placement reads all of them
  std::map<Room, std::size_t> group_of_;
  std::uint64_t serials_ = 0;
  std::unordered_map<JobId, Placement> placements_;
};

}  // namespace allot
