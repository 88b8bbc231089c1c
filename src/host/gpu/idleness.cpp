#include "host/gpu/idleness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/gpu/processes.hpp"
#include "spec/units.hpp"

namespace allot {

std::string why_idleness_is_unknown(const GpuDevice& gpu, bool shared,
                                    const GpuSettings& settings) {
  if (!gpu.mig.empty()) return "the driver does not tell the load of a GPU in MIG mode";
  if (!shared) return gpu.tells_load ? "" : "the driver does not tell this GPU's load";
  if (!gpu.tells_process_load) return "the driver does not tell each process's load";
  return settings.knows_pids() ? "" : GpuSettings::foreign_pids;
}

void Idleness::observe(std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
  const Time now = site_->now();
  const GpuSettings& settings = site_->settings.gpus;
  for (const Tenant& tenant : occupancy.tenants) {
    const JobRecord& job = *tenant.job;
    if (!job.spec.idle_timeout || job.state != JobState::running) continue;
    Clock& clock = clocks_[job.id];
    if (clock.tag != job.tag) clock = {job.tag, now};
    Time& seen_at = clock.seen_at.try_emplace(site_->inventory.gpus[gpu].uuid, now).first->second;
    const bool gap = now - seen_at > settings.stall + settings.poll;
    seen_at = now;
    if (gap || !sample.error.empty() || is_active(gpu, sample, tenant, clock)) {
      clock.active_at = now;
      clock.warned = false;
    }
    judge(job, *job.spec.idle_timeout, clock);
  }
}

void Idleness::prune() {
  std::erase_if(clocks_, [&](const auto& entry) { return !jobs_->live().contains(entry.first); });
}

bool Idleness::is_active(std::size_t gpu, const Sample& sample, const Tenant& tenant,
                         Clock& clock) {
  const GpuDevice& device = site_->inventory.gpus[gpu];
  const bool shared = tenant.share() != nullptr;
  const std::string unknown = why_idleness_is_unknown(device, shared, site_->settings.gpus);
  if (!unknown.empty()) {
    const bool sees_processes = device.lists_processes && site_->settings.gpus.knows_pids();
    if (!std::exchange(clock.told_of_limits, true)) {
      jobs_->warn(tenant.job->id, "idle_unknown",
                  fmt::format("on GPU {} its idle_timeout {}, because {}", gpu,
                              sees_processes ? "counts only time for which it has no process there"
                                             : "has no effect",
                              unknown));
    }
    return !sees_processes || !tenant.processes.empty();
  }
  if (!shared) return sample.reading.load != 0.0 || !sample.working.empty();
  // One that has ended since may have been its own.
  return std::ranges::any_of(
      sample.working, [&](pid_t pid) { return tenant.job->owns_process(pid) || has_ended(pid); });
}

void Idleness::judge(const JobRecord& job, Millis timeout, Clock& clock) {
  Time seen_until = site_->now();
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) {
      const auto seen = clock.seen_at.find(gpu.uuid);
      if (seen == clock.seen_at.end()) return;
      seen_until = std::min(seen_until, seen->second);
    }
  }
  const Millis idle = seen_until - clock.active_at;
  const std::string limit = "its idle_timeout of " + format_duration(timeout);
  if (clock.warned && idle >= timeout) {
    jobs_->expel(job.id,
                 {JobState::cancelled, "idle_timeout", "it left its GPUs idle for " + limit},
                 std::nullopt);
  } else if (!clock.warned && idle.any() && idle * 2 >= timeout) {
    clock.warned = true;
    jobs_->warn(job.id, "idle",
                "it has left its GPUs idle for half of " + limit +
                    ", and will be stopped unless it uses them");
  }
}

}  // namespace allot
