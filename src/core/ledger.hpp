#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/shape.hpp"

namespace allot {

// Who holds what. This is the only place where that changes.
//
// It keeps two books: what jobs have now, and what they are planned to have once the stops and
// resizes under way are done. A job that is leaving is only in the first, and one that waits for
// it only in the second. What is free in both can be given out at once.
class Ledger {
 public:
  // The nodes that have the same room. One that has no nodes is unused.
  struct Group {
    Room room;
    std::set<NodeId> nodes;
    std::uint64_t serial = 0;  // no other group, past or present, has the same
    std::size_t place_in_tier = 0;
  };
  // What a search for victims first asks about a job. Most jobs are ruled out by this alone, and it
  // is far quicker to read here than to look them up.
  struct Badge {
    std::size_t queue = 0;
    int priority = 0;
    bool evictable = false;
    bool keeps_its_turn = false;
    bool from_hold = false;

    bool operator==(const Badge&) const = default;
  };
  // One replica of a planned placement.
  struct Seat {
    JobId job;
    std::size_t replica;
    GpuUnits gpus;
    Badge badge;
  };
  // A group, with enough of its room to rule out most replicas without reading that.
  struct Listing {
    std::size_t group;
    MilliGpus on_one_gpu;  // the most that is free, rounded up
    Millicores cpus;
    Mib memory;

    bool may_take(const Fit& fit) const {
      const HostResources& host = fit.shape().host;
      return on_one_gpu >= std::min(fit.demand(), one_gpu) && cpus >= host.cpus &&
             memory >= host.memory;
    }
  };
  // Groups by their free GPUs: none, only parts, one whole, two whole, and so on.
  using Tier = std::vector<Listing>;

  explicit Ledger(const Cluster& cluster);

  // The ledger records and does not judge: a job adopted after a restart may hold more than a
  // changed machine has, and then what is free there is negative.
  void set(JobId job, Placement present, Placement planned);
  void set_badge(JobId job, const Badge& badge);
  void set_in_service(const Target& target, bool in_service);
  // With its owner, a node is out of service too. Neither of the two lifts the other.
  void set_away(NodeId node, bool away);

  const Cluster& cluster() const { return *cluster_; }
  const std::vector<Group>& groups() const { return groups_; }
  const std::vector<Tier>& tiers() const { return tiers_; }
  // The tiers that may have room for a replica. In a busy cluster they are nearly empty.
  std::span<const Tier> tiers_for(const Fit& fit) const;
  // Up to `most` of the allowed nodes that have room for a replica, the emptiest first.
  std::vector<NodeId> nodes_with_room(const Fit& fit, std::size_t most) const;

  // What can be given out at once.
  const Room& room(NodeId node) const { return groups_[books_[node].group].room; }
  Stock free(NodeId node) const;
  // What is free by each book, whether in service or not.
  const Stock& present_stock(NodeId node) const { return books_[node].present; }
  const Stock& planned_stock(NodeId node) const { return books_[node].planned; }
  GpuPart left(NodeId node, std::size_t gpu) const { return present_stock(node).gpus[gpu].left; }
  // The GPUs that no planned replica has, whether in service or not.
  GpuUnits unseated(NodeId node) const { return books_[node].unseated; }
  // The nodes where something is about to come free.
  const std::set<NodeId>& emptying() const { return emptying_; }

  bool open(NodeId node) const { return books_[node].open && !books_[node].away; }
  // Whether it is drained or has failed as a whole.
  bool drained(NodeId node) const { return !books_[node].open; }
  const GpuSet& out_of_service(NodeId node) const {
    static const GpuSet all = ~GpuSet();
    return books_[node].away ? all : books_[node].out_of_service;
  }
  // The nodes that are closed, or have a GPU out of service.
  const std::set<NodeId>& impaired() const { return impaired_; }

  // Both are empty if the job has nothing.
  const Placement& placement(JobId job) const { return entry(job).present; }
  const Placement& planned(JobId job) const { return entry(job).planned; }
  // The jobs that are on a node now, each with its number of replicas there.
  const std::map<JobId, int>& holders(NodeId node) const { return books_[node].holders; }
  // The replicas that are planned there. Those of one job stand together.
  const std::vector<Seat>& seats(NodeId node) const { return books_[node].seats; }

 private:
  struct Book {
    Stock present;
    Stock planned;
    std::map<JobId, int> holders;
    std::vector<Seat> seats;
    GpuUnits unseated;
    GpuSet out_of_service;
    bool open = true;
    bool away = false;
    std::size_t group = 0;
  };
  struct Entry {
    Placement present;
    Placement planned;
  };

  const Entry& entry(JobId job) const;
  void regroup(NodeId node);
  void join_group(NodeId node, Room room);
  void leave_group(NodeId node);

  const Cluster* cluster_;
  std::vector<Book> books_;
  std::vector<Group> groups_;
  std::vector<std::size_t> unused_groups_;
  std::vector<Tier> tiers_;
  std::map<Room, std::size_t> group_of_;
  std::uint64_t serials_ = 0;
  std::set<NodeId> emptying_;
  std::set<NodeId> impaired_;
  std::unordered_map<JobId, Entry> entries_;
};

}  // namespace allot
