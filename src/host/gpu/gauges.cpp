#include "host/gpu/gauges.hpp"

#include <algorithm>
#include <utility>

#include "host/gpu/processes.hpp"

namespace allot {
namespace {

using telemetry::Figure;
using telemetry::Neighbour;
using telemetry::Stake;

double share_of(const Tenant& tenant) {
  MilliGpus share;
  for (const Grant* grant : tenant.grants) share += grant->share;
  return std::clamp(share.real(), 1.0, one_gpu.real()) / one_gpu.real();
}

Figure memory_of(const Tenant& tenant) {
  Mib sum;
  for (const GpuProcess& process : tenant.processes) {
    if (!process.memory) return std::nullopt;
    sum += *process.memory;
  }
  return sum.real();
}

// Null for an outsider's. The driver does not list all that works, such as an MPS server.
const JobRecord* job_with(pid_t pid, const Occupancy& occupancy) {
  for (const Tenant& tenant : occupancy.tenants) {
    if (std::ranges::count(tenant.processes, pid, &GpuProcess::pid) > 0) return tenant.job;
  }
  for (const Tenant& tenant : occupancy.tenants) {
    if (tenant.job->owns_process(pid)) return tenant.job;
  }
  return nullptr;
}

Neighbour neighbour_with(pid_t pid, const JobRecord* job) {
  if (job != nullptr) return {job->label(), job->spec.user, owner_of(*job)};
  Neighbour outsider{"process " + std::to_string(pid) + ", which is of no job on that GPU"};
  if (const std::optional<ProcessFacts> facts = facts_of(pid)) {
    outsider.user = remembered_user_name(facts->user);
    outsider.owner = std::to_string(facts->user);
  }
  return outsider;
}

// The job's own part of the GPU's time, and the others'.
std::pair<double, Neighbour> divide_load(const Sample& sample, const Occupancy& occupancy,
                                         const JobRecord& job) {
  double own = 0;
  double others = 0;
  double most = 0;
  Neighbour busiest;
  for (const auto& [pid, load] : sample.process_loads) {
    const JobRecord* its = job_with(pid, occupancy);
    // One that has ended since may have been its own.
    if (its == nullptr ? has_ended(pid) : public_id(its->id) == public_id(job.id)) {
      own += load;
      continue;
    }
    others += load;
    if (load > most) busiest = neighbour_with(pid, its);
    most = std::max(most, load);
  }
  busiest.load = std::min(others, 100.0);
  return {own, busiest};
}

// `next` becomes the mean of itself and of `count` stakes before it.
void blend(const Stake& before, int count, Stake& next) {
  if (count == 0) return;
  const auto mean = [&](double earlier, double now) {
    return (earlier * count + now) / (count + 1);
  };
  if (before.reading.load && next.reading.load)
    next.reading.load = mean(*before.reading.load, *next.reading.load);
  if (before.reading.power_watts && next.reading.power_watts)
    next.reading.power_watts = mean(*before.reading.power_watts, *next.reading.power_watts);
  if (before.neighbour && next.neighbour) {
    const double load = mean(before.neighbour->load, next.neighbour->load);
    if (next.neighbour->label.empty()) next.neighbour = before.neighbour;
    next.neighbour.value().load = load;
  }
  if (next.active == false) next.active = before.active;
}

}  // namespace

Stake Gauges::stake_of(std::size_t gpu, const Sample& sample, const Occupancy& occupancy,
                       const Tenant& tenant) const {
  const GpuDevice& device = site_->inventory.gpus[gpu];
  const bool knows_pids = site_->settings.gpus.knows_pids();
  Stake stake{site_->node().name, gpu, share_of(tenant), sample.reading};
  stake.seen_at = site_->logbook.since_1970(site_->now());
  telemetry::Reading& reading = stake.reading;
  double given = 0;
  for (const Tenant& each : occupancy.tenants) given += share_of(each);
  if (reading.power_watts) *reading.power_watts *= stake.share / given;
  if (reading.power_limit_watts) *reading.power_limit_watts *= stake.share / given;

  const bool quiet = sample.reading.load == 0.0 && sample.working.empty();
  const bool whole = stake.share == 1;
  const bool sees_processes = knows_pids && device.lists_processes;
  if (!whole) reading.memory_used_mib = sees_processes ? memory_of(tenant) : std::nullopt;
  if (!whole && !quiet) reading.load.reset();
  // The driver's figures for processes can lag behind that for the GPU.
  if (knows_pids && device.tells_process_load && (quiet || !sample.process_loads.empty())) {
    const auto [own, neighbour] = divide_load(sample, occupancy, *tenant.job);
    stake.neighbour = neighbour;
    if (!whole || neighbour.load > 0) reading.load = std::min(own / stake.share, 100.0);
  }
  if (reading.load) {
    stake.active = *reading.load > 0 || std::ranges::any_of(sample.working, [&](pid_t pid) {
      return whole || job_with(pid, occupancy) == tenant.job;
    });
  } else if (sees_processes && tenant.processes.empty()) {
    stake.active = false;
  }
  return stake;
}

void Gauges::observe(std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
  Dial& dial = dials_[gpu];
  if (!sample.error.empty()) {
    dial = {.draw = std::move(dial.draw)};
    return;
  }
  const Time now = site_->now();
  const Millis lasted = is_fresh(dial) ? now - dial.seen_at.value_or(now) : Millis{};
  dial.seen_at = now;
  dial.reading = sample.reading;
  if (const Figure watts = sample.reading.power_watts)
    dial.draw.add(*watts, lasted, now, site_->settings.config.monitoring.sustain);

  const std::string& node = site_->node().name;
  const std::string& model = site_->cluster.kind_of(0, gpu).model;
  if (occupancy.tenants.empty()) meter_.add({node, model}, 0, sample.reading, lasted);
  std::map<JobId, Tab> tabs;
  for (const Tenant& tenant : occupancy.tenants) {
    const JobRecord& job = *tenant.job;
    Stake stake = stake_of(gpu, sample, occupancy, tenant);
    meter_.add({node, model, job.spec.user, job.spec.queue}, stake.share, stake.reading, lasted);
    const Tab& before = dial.tabs[job.id];
    blend(before.stake, before.samples, stake);
    tabs[job.id] = {std::move(stake), before.samples + 1};
  }
  dial.tabs = std::move(tabs);
}

void Gauges::observe(InfinibandErrors errors) {
  infiniband_ = std::move(errors);
  infiniband_at_ = site_->now();
}

bool Gauges::is_fresh(const Dial& dial) const {
  return dial.seen_at &&
         site_->now() - *dial.seen_at <= site_->settings.gpus.poll * 3 + Millis{1000};
}

telemetry::Reading Gauges::reading_of(std::size_t gpu) const {
  if (!is_fresh(dials_[gpu])) return {};
  telemetry::Reading reading = dials_[gpu].reading;
  if (site_->now() - infiniband_at_ <= site_->settings.config.monitoring.stale_after())
    reading.infiniband_errors = errors_near(infiniband_, site_->inventory.gpus[gpu].numa);
  return reading;
}

std::optional<telemetry::Mean> Gauges::draw_of(std::size_t gpu) const {
  if (!is_fresh(dials_[gpu])) return std::nullopt;
  return dials_[gpu].draw.over(site_->settings.config.monitoring.sustain, site_->now());
}

std::vector<Stake> Gauges::take_stakes(const JobRecord& job) {
  std::set<std::optional<std::size_t>> gpus;
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) gpus.insert(site_->inventory.index_of(gpu.uuid));
  }
  std::vector<Stake> stakes;
  for (const std::optional<std::size_t> gpu : gpus) {
    Stake& stake = stakes.emplace_back(Stake{site_->node().name, gpu});
    if (!gpu || !is_fresh(dials_[*gpu]) || !dials_[*gpu].tabs.contains(job.id)) continue;
    Tab& tab = dials_[*gpu].tabs[job.id];
    tab.samples = 0;
    stake = tab.stake;
    stake.reading.infiniband_errors = reading_of(*gpu).infiniband_errors;
  }
  return stakes;
}

}  // namespace allot
