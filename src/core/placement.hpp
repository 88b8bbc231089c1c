#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/cluster.hpp"

namespace allot {

using JobId = std::int64_t;

// A MIG slice on a GPU.
struct Slice {
  std::size_t profile = 0;  // an index into its kind's
  int start = 0;

  bool operator==(const Slice&) const = default;
};

// Where one replica runs and what it takes there.
struct Replica {
  NodeId node = 0;
  HostResources host;
  std::vector<std::size_t> gpus;  // indexes into the node's GPUs
  GpuPart part;                   // of each of them; none if it has a slice
  std::optional<Slice> slice;
  std::size_t role = 0;

  bool operator==(const Replica&) const = default;
};

// A job's replicas, in the order of its roles.
using Placement = std::vector<Replica>;

// Whether any replica is on the node, or on that one of its GPUs.
inline bool touches(const Placement& placement, const Target& target) {
  return std::ranges::any_of(placement, [&](const Replica& replica) {
    return replica.node == target.node &&
           (!target.gpu || std::ranges::count(replica.gpus, *target.gpu) > 0);
  });
}

// The memory slices that the replica has; none unless it has a MIG slice.
inline Slices slices_of(const Cluster& cluster, const Replica& replica) {
  if (!replica.slice) return 0;
  const GpuKind& kind = cluster.kind_of(replica.node, replica.gpus[0]);
  return kind.mig[replica.slice->profile].at(replica.slice->start);
}

// What a part of one GPU, or a slice of it, counts for.
inline GpuUnits units_of(const GpuKind& kind, GpuPart part) {
  return {part.value * in_units({1}).value / kind.thousandth().value};
}
inline GpuUnits units_of(const GpuKind& kind, const MigProfile& profile) {
  return {units_per_gpu.value * profile.compute / kind.mig.back().compute};
}

inline GpuUnits loose_units(const HostResources& host) { return {host.counters[loose_gpus]}; }

inline GpuUnits units_of(const Cluster& cluster, const Replica& replica) {
  const GpuUnits loose = loose_units(replica.host);
  if (replica.gpus.empty()) return loose;
  const GpuKind& kind = cluster.kind_of(replica.node, replica.gpus[0]);
  if (replica.slice) return loose + units_of(kind, kind.mig[replica.slice->profile]);
  return loose + units_of(kind, replica.part) * std::ssize(replica.gpus);
}

// The replica's GPUs in thousandths. A `gpu_memory` share is rounded up.
inline MilliGpus gpus_of(const Cluster& cluster, const Replica& replica) {
  if (replica.gpus.empty() || replica.slice) return in_thousandths(units_of(cluster, replica));
  return cluster.kind_of(replica.node, replica.gpus[0]).round_up(replica.part) *
         std::ssize(replica.gpus);
}

}  // namespace allot
