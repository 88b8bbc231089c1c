#include "host/gpu/occupancy.hpp"

#include <algorithm>

#include "core/inspection.hpp"

namespace allot {

Occupancy occupancy_of(const Site& site, const Jobs& jobs, std::size_t gpu, const Sample& sample) {
  Occupancy occupancy;
  for (const JobId id : jobs_on(site.scheduler.state(), {0, gpu})) {
    Tenant tenant{&jobs.live().at(id)};
    for (const Grant& grant : tenant.job->grants) {
      if (std::ranges::count(grant.gpus, site.inventory.gpus[gpu].uuid, &GpuGrant::uuid) > 0)
        tenant.grants.push_back(&grant);
    }
    if (!tenant.grants.empty()) occupancy.tenants.push_back(std::move(tenant));
  }
  const bool knows_pids = site.settings.gpus.knows_pids();
  for (const GpuProcess& process : sample.processes) {
    // Nobody is accused on the strength of a pid from another namespace.
    if (!knows_pids && !occupancy.tenants.empty()) break;
    const auto owner = std::ranges::find_if(occupancy.tenants, [&](const Tenant& tenant) {
      return tenant.job->owns_process(process.pid);
    });
    (owner == occupancy.tenants.end() ? occupancy.others : owner->processes).push_back(process);
  }
  return occupancy;
}

}  // namespace allot
