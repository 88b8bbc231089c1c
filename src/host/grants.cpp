#include "host/grants.hpp"

#include <algorithm>

namespace allot {

Grants grants_for(const Placement& placement, const Cluster& cluster, const Inventory& inventory) {
  Grants grants;
  for (const Replica& replica : placement) {
    Grant grant{{}, replica.part, std::min(gpus_of(cluster, replica), one_gpu), replica.role};
    for (const std::size_t gpu : replica.gpus)
      grant.gpus.push_back({gpu, inventory.gpus[gpu].uuid});
    grants.push_back(std::move(grant));
  }
  return grants;
}

Placement placement_of(const Grants& grants, const JobSpec& job, const Inventory& inventory) {
  const std::vector<Part> parts = job.parts();
  Placement placement;
  for (const Grant& grant : grants) {
    Replica replica{.host = parts.at(grant.role).host, .role = grant.role};
    for (const GpuGrant& given : grant.gpus) {
      const std::optional<std::size_t> index = inventory.index_of(given.uuid);
      if (!index) continue;
      replica.gpus.push_back(*index);
      const GpuKind kind{inventory.gpus[*index].model, inventory.gpus[*index].memory};
      // The stored part holds unless the GPU's size has changed.
      replica.part = kind.round_up(grant.part) == grant.share
                         ? grant.part
                         : kind.thousandth() * grant.share.value;
    }
    placement.push_back(std::move(replica));
  }
  return placement;
}

}  // namespace allot
