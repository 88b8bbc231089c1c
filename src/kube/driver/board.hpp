#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "core/scheduler.hpp"
#include "kube/driver/roster.hpp"
#include "spec/compile.hpp"

namespace allot::kube {

inline constexpr const char* by_claim = "ResourceClaim";  // what a DRA GPU is offered as

// Some GPUs, by key, that claims pick out from among others of their kind.
using Selection = std::set<std::string>;

// What one board leaves to the next.
struct Legacy {
  std::vector<GpuKind> kinds;  // so that a queue may name a model whose nodes have gone
  std::set<Selection> selections;
};

// The cluster's hardware in the core's terms, and the scheduler that runs on it. The core's nodes
// are fixed, so there is a new board whenever they change.
class Board {
 public:
  Board(World& world, const Roster& roster, const Legacy& legacy, Time now);
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;

  Scheduler& scheduler() { return *scheduler_; }
  const Scheduler& scheduler() const { return *scheduler_; }
  const State& state() const { return scheduler_->state(); }

  std::optional<NodeId> node_id(const std::string& name) const;
  const std::vector<Taint>& taints(NodeId node) const { return taints_[node]; }
  // Whether a pod could go to a node that is out of service here, were it not.
  bool wants_closed_node(const Pod& pod) const;
  // The key of a GPU that DRA publishes, and the other way round.
  const std::string& gpu_key(NodeId node, std::size_t gpu) const { return keys_[node][gpu]; }
  std::optional<Target> gpu_with(const std::string& key) const;
  // Empty unless DRA publishes it.
  const std::string& gpu_uuid(NodeId node, std::size_t gpu) const { return uuids_[node][gpu]; }

  // All that the pod takes of a node, but for whole GPUs.
  HostResources host_of(const Pod& pod);
  CounterId lock(const std::string& name);
  // The counter of a selection's whole GPUs. If this board has none, it is `outgrown`, and the next
  // will.
  std::optional<CounterId> counter_of(const Selection& selection);
  // Counts a GPU, for a node that has it or a replica that takes it.
  void count_selected(const std::string& key, Counters& counters) const;
  bool outgrown() const { return outgrown_; }
  Legacy legacy() const { return {cluster.kinds, wanted_}; }
  // The filter of this key. It is made at the first call, by testing each node or each kind.
  FilterId node_filter(const std::string& key, const std::string& reason,
                       const std::function<bool(NodeId)>& allows);
  FilterId kind_filter(const std::string& key, const std::string& reason,
                       const std::function<bool(KindId)>& allows);

  // A device plugin's GPUs have no identity, so pods are given indexes that stand for them. These
  // return false if the board no longer suits the node, which has more in use than it offers.
  bool seat_gpus(Member& member, NodeId node);
  bool clear_gpus(const Member& member);

  Cluster cluster;
  JobCompiler compiler{cluster};
  bool knows_faults = false;  // faulty GPUs have been taken out of its service

 private:
  void add_node(const Machine& machine, const Amounts& in_use, const Inventory& inventory);
  void keep_gpus(const Roster& roster);
  void close_ailing_nodes(const Roster& roster, Time now);
  CounterId counter(const std::string& name);
  HostResources host_of(const Amounts& amounts, bool round_up);
  FilterId filter(const std::string& key, const std::string& reason, std::size_t size,
                  const std::function<bool(std::size_t)>& allows);

  std::unordered_map<std::string, NodeId> node_ids_;
  std::vector<std::vector<Taint>> taints_;
  std::vector<std::vector<std::string>> keys_;
  std::vector<std::vector<std::string>> uuids_;
  std::unordered_map<std::string, Target> gpus_;
  std::vector<std::vector<std::string>> sitters_;  // the uid of the pod on each plugin GPU
  std::vector<NodeId> closed_;
  std::map<Selection, CounterId> selections_;
  std::set<Selection> wanted_;
  bool outgrown_ = false;
  std::map<std::string, CounterId> counters_;
  std::unordered_map<std::string, FilterId> filters_;
  std::unique_ptr<Scheduler> scheduler_;
};

// The resource by which a pod asks for whole GPUs, and how many; empty if it asks for none.
std::pair<std::string, std::int64_t> plugin_gpus(const Pod& pod);

}  // namespace allot::kube
