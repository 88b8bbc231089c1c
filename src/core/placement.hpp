#pragma once

#include <vector>

#include "core/cluster.hpp"

namespace allot {

using JobId = std::int64_t;

// Where one replica runs and what it takes there.
struct Replica {
  NodeId node = 0;
  HostResources host;
  std::vector<std::size_t> gpus;  // indexes into the node's GPUs
  GpuPart part;                   // of each of them

  bool operator==(const Replica&) const = default;
};

using Placement = std::vector<Replica>;

// The replica's GPUs in thousandths. A `gpu_memory` share is rounded up.
inline MilliGpus gpus_of(const Cluster& cluster, const Replica& replica) {
  if (replica.gpus.empty()) return {};
  const GpuKind& kind = cluster.kinds[cluster.nodes[replica.node].gpus[replica.gpus[0]].kind];
  return kind.round_up(replica.part) * static_cast<std::int64_t>(replica.gpus.size());
}

inline MilliGpus gpus_of(const Cluster& cluster, const Placement& placement) {
  MilliGpus total;
  for (const Replica& replica : placement) total += gpus_of(cluster, replica);
  return total;
}

}  // namespace allot
