#include "core/cluster.hpp"

#include <algorithm>

namespace allot {

KindId Cluster::intern(const GpuKind& kind) {
  const auto id = static_cast<KindId>(std::ranges::find(kinds, kind) - kinds.begin());
  if (id == kinds.size()) kinds.push_back(kind);
  return id;
}

MilliGpus Cluster::offered_gpus() const {
  MilliGpus total;
  for (const Node& node : nodes)
    total += one_gpu * std::ranges::count(node.gpus, true, &Gpu::offered);
  return total;
}

}  // namespace allot
