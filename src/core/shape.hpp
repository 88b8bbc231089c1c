#pragma once

#include <string>
#include <vector>

#include "core/room.hpp"

namespace allot {

// What each of a job's replicas needs, where it may go, and how many must start together.
struct Shape {
  MilliGpus gpus;  // none, a fraction of one GPU, or whole GPUs
  Mib gpu_memory;  // in place of `gpus`: this much of one GPU
  HostResources host;
  int replicas = 1;
  std::vector<FilterId> node_filters;
  std::vector<FilterId> kind_filters;
  std::vector<FilterId> preferred_kinds;  // tried first, in order
  // In place of `gpus`: a MIG slice, by its full name or its size ("1g").
  std::string mig;
  // A fraction or `gpu_memory` gets the smallest MIG slice that covers it, or else a whole GPU.
  bool isolated = false;
  std::vector<FilterId> preferred_nodes;  // tried first, in order
  // Its fractions are separate devices, so its replicas may share a GPU.
  bool stacks = false;

  auto operator<=>(const Shape&) const = default;

  // How many GPUs one replica touches.
  int gpu_count() const {
    return gpu_memory.any() || !mig.empty()
               ? 1
               : static_cast<int>((gpus.value + one_gpu.value - 1) / one_gpu.value);
  }
};

// A shape worked out against a cluster's GPU kinds: it answers "does it fit there, how often?"
class Fit {
 public:
  Fit(const Cluster& cluster, const Shape& shape);

  const Cluster& cluster() const { return *cluster_; }
  const Shape& shape() const { return *shape_; }
  bool allows(NodeId node) const;
  // Whether it allows the node, and the node has GPUs that it can use.
  bool suits(NodeId node) const;

  // What a replica takes from each GPU of this kind that it gets; zero if it cannot use the kind.
  GpuPart part_of(KindId kind) const { return draws_[kind].part; }
  // The MIG slice that it takes there instead, if it does.
  const MigProfile* slice_of(KindId kind) const { return draws_[kind].slice; }
  // One replica's GPU demand: on GPUs of one kind, and on the kind where it is least.
  MilliGpus demand_on(KindId kind) const;
  MilliGpus demand() const { return demand_; }
  // What one replica counts for against a quota, on GPUs of one kind.
  GpuUnits units_on(KindId kind) const;
  // The models that it can use. A job without GPUs has one nameless model.
  std::vector<std::string> models() const;

  Fit only(const Filter& kinds) const;
  Fit only(const std::string& model) const;

  // How many replicas the room has GPUs for, and how many it has everything for.
  int gpu_slots(const Room& room) const;
  int slots(const Room& room) const { return within_host(gpu_slots(room), room.host); }
  int slots(NodeId node, const Stock& stock) const;

 private:
  struct Draw {
    GpuPart part;
    const MigProfile* slice = nullptr;
  };

  void find_demand();
  int within_host(int gpu_slots, const HostResources& host) const;

  const Cluster* cluster_;
  const Shape* shape_;
  std::vector<Draw> draws_;  // by kind
  MilliGpus demand_;
};

}  // namespace allot
