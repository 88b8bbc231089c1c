#include "host/gpu/overdrafts.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/gpu/mps.hpp"

namespace allot {

void Overdrafts::observe(std::size_t gpu, const Occupancy& occupancy) {
  if (!site_->inventory.gpus[gpu].memory.any()) return;
  for (const Tenant& tenant : occupancy.tenants) {
    if (const Grant* share = tenant.share()) judge(gpu, tenant, share->memory());
  }
}

void Overdrafts::prune() {
  const auto ended = [&](const auto& entry) { return !jobs_->live().contains(entry.first); };
  std::erase_if(killed_, ended);
  std::erase_if(told_, ended);
}

void Overdrafts::judge(std::size_t gpu, const Tenant& tenant, Mib share) {
  const JobRecord& job = *tenant.job;
  Mib used;
  for (const GpuProcess& process : tenant.processes) {
    used += process.memory.value_or(Mib{});
    if (process.memory || std::exchange(told_[job.id], job.tag) == job.tag) continue;
    jobs_->warn(job.id, "unwatched",
                fmt::format("its share of GPU {} cannot be watched: the driver does not tell how "
                            "much memory process {} has",
                            gpu, process.pid));
  }
  const Mib room = job.access.mps_folders.empty() ? Mib{} : mps_server_memory;
  if (used <= share + room || std::exchange(killed_[job.id], job.tag) == job.tag) return;
  // With no grace: for as long as it stays, a neighbour's allocation may fail.
  jobs_->expel(job.id,
               {JobState::failed, "gpu_memory",
                fmt::format("it was killed for using {} MiB of GPU {}, where its share is {} MiB",
                            used.value, gpu, share.value),
                job.state == JobState::starting ? "startup" : "running"},
               Millis{});
}

}  // namespace allot
