#include "host/gpu/health.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "host/gpu/shell.hpp"
#include "host/gpu/symptoms.hpp"
#include "journal/event.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"
#include "telemetry/xids.hpp"

namespace allot {
namespace {

constexpr const char* health_key = "gpu_health";
// A job can raise its own Xids without end, and throttling comes and goes.
constexpr Millis time_between_repeats{60'000};
constexpr Millis check_patience{1'800'000};
constexpr int most_doublings = 6;

bool has_instance(const Tenant& tenant, const GpuDevice& gpu, unsigned instance) {
  const auto slice = std::ranges::find(gpu.slices, instance, &MigSlice::gpu_instance);
  if (slice == gpu.slices.end()) return true;  // it may have been anyone's
  return std::ranges::any_of(tenant.grants, [&](const Grant* grant) {
    return !grant->slice || grant->slice->start == slice->start;
  });
}

// The server's own, with just this GPU in view.
std::vector<std::string> environment_for(const GpuDevice& gpu) {
  std::vector<std::string> variables{"ALLOT_GPUS=" + gpu.uuid, "CUDA_VISIBLE_DEVICES=" + gpu.uuid};
  for (const std::string& entry : own_environment()) {
    if (!entry.starts_with("ALLOT_GPUS=") && !entry.starts_with("CUDA_VISIBLE_DEVICES="))
      variables.push_back(entry);
  }
  return variables;
}

}  // namespace

Health::Health(EventLoop& loop, Site& site, Jobs& jobs, Outages& outages)
    : loop_(&loop),
      site_(&site),
      jobs_(&jobs),
      outages_(&outages),
      wards_(site.inventory.gpus.size()) {
  const Json kept = site.logbook.kept(health_key);
  for (std::size_t gpu = 0; gpu < wards_.size(); ++gpu) {
    if (!kept.contains(site.inventory.gpus[gpu].uuid)) continue;
    const Json& stored = kept[site.inventory.gpus[gpu].uuid];
    Ward& ward = wards_[gpu];
    if (stored.at("boot") == boot_id()) stored.at("pardoned").get_to(ward.pardoned);
    if (!stored.contains("reason")) continue;
    ward.fault = Fault{stored["reason"], stored.at("boot"), stored.at("leaves_no_symptom"),
                       stored.at("spares_jobs")};
    ward.faults = 1;
    ward.well_since = site.now();
    outages.withhold(gpu, Obstacle::failed, stored["reason"]);
  }
}

void Health::diagnose(std::size_t gpu, const Sample& sample) {
  Ward& ward = wards_[gpu];
  const Time now = site_->now();
  if (sample.error.empty()) {
    const bool had_failed_remap = ward.symptoms.contains(failed_remap) ||
                                  ward.pardoned.contains(failed_remap) ||
                                  (ward.fault && ward.fault->reason == failed_remap);
    ward.symptoms = symptoms_in(sample);
    // The driver tells nothing of it while there are MIG instances, and it never heals.
    if (had_failed_remap && sample.mig_mode) ward.symptoms.insert(failed_remap);
    ward.has_verdict = sample.recovery_action.has_value();
    const auto cured = [&](const std::string& symptom) { return !ward.symptoms.contains(symptom); };
    if (std::erase_if(ward.pardoned, cured) > 0) save();
    ward.slow_since =
        is_slowed_down(sample) ? ward.slow_since.value_or(now) : std::optional<Time>();
  }
  const std::optional<Fault> fault = fault_in(gpu, sample);
  if (fault || !sample.error.empty() || ward.slow_since) ward.well_since = now;
  if (fault) take_out(gpu, *fault);
}

std::optional<Health::Fault> Health::fault_in(std::size_t gpu, const Sample& sample) {
  const Ward& ward = wards_[gpu];
  const GpuSettings& settings = site_->settings.gpus;
  for (const Xid& xid : sample.xids) {
    if (response_to(xid.number, settings.xids) == XidResponse::fault)
      return Fault{describe_xid(xid.number), boot_id(), true};
  }
  if (sample.lost) return Fault{sample.error, boot_id()};
  for (const std::string& symptom : ward.symptoms) {
    if (!ward.pardoned.contains(symptom)) return Fault{symptom, boot_id()};
  }
  const Millis patience = settings.slowdown.value_or(end_of_time);
  if (!ward.slow_since || site_->now() - *ward.slow_since < patience) return std::nullopt;
  return Fault{fmt::format("it has been slowed down for {} ({})", format_duration(patience),
                           join(throttling_in(sample), ", ")),
               boot_id(), false, true};
}

void Health::take_out(std::size_t gpu, Fault fault) {
  Ward& ward = wards_[gpu];
  // The first fault is the one to name, unless a later one asks more of the check.
  if (ward.fault && (!fault.leaves_no_symptom ||
                     (ward.fault->leaves_no_symptom && ward.fault->boot == fault.boot)))
    return;
  if (!ward.fault) ++ward.faults;
  ward.fault = fault;
  ward.cleared = false;
  ward.failed_check.clear();
  outages_->withhold(gpu, Obstacle::failed, fault.reason);
  record(gpu, "fail", {{"reason", fault.reason}, {"check", check_for(gpu)}});
  save();
}

void Health::treat(std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
  for (const Xid& xid : sample.xids) report_xid(gpu, xid, occupancy);
  if (sample.reading.is_throttled()) report_throttling(gpu, sample, occupancy);
  Ward& ward = wards_[gpu];
  if (!ward.fault) return;
  if (!std::exchange(ward.cleared, true)) {
    outages_->clear_out(gpu, ward.fault->reason,
                        ward.fault->spares_jobs ? std::nullopt : std::optional(Millis{}));
  }
  if (!occupancy.tenants.empty()) ward.well_since = site_->now();
  if (!ward.checking && !needs_reboot(ward) && site_->now() - ward.well_since >= probation(ward))
    run_check(gpu);
}

void Health::report_xid(std::size_t gpu, const Xid& xid, const Occupancy& occupancy) {
  const std::string what = describe_xid(xid.number);
  if (!is_news(gpu, fmt::format("{} {}", what, xid.instance))) return;
  record(gpu, "xid", {{"xid", xid.number}});
  if (response_to(xid.number, site_->settings.gpus.xids) != XidResponse::job) return;
  // The driver does not say whose it was.
  for (const Tenant& tenant : occupancy.tenants) {
    if (!has_instance(tenant, site_->inventory.gpus[gpu], xid.instance)) continue;
    jobs_->warn(tenant.job->id, "xid",
                fmt::format("a program on GPU {}{} met {}; the GPU stays in service", gpu,
                            tenant.share() ? ", which it shares," : "", what));
  }
}

// Each attempt is told once.
void Health::report_throttling(std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
  const std::vector<std::string> causes = throttling_in(sample);
  if (is_news(gpu, "throttle")) record(gpu, "throttle", {{"causes", causes}});
  std::set<std::string> told;
  for (const Tenant& tenant : occupancy.tenants) {
    told.insert(tenant.job->tag);
    if (wards_[gpu].told_of_throttling.contains(tenant.job->tag)) continue;
    jobs_->warn(tenant.job->id, "throttled",
                fmt::format("GPU {} runs slowly: it is throttled ({})", gpu, join(causes, ", ")));
  }
  wards_[gpu].told_of_throttling = std::move(told);
}

// A GPU that fails again and again is kept out for longer each time.
Millis Health::probation(const Ward& ward) const {
  return site_->settings.gpus.recheck * (1 << std::clamp(ward.faults - 1, 0, most_doublings));
}

bool Health::needs_reboot(const Ward& ward) const {
  return ward.fault && ward.fault->leaves_no_symptom && ward.fault->boot == boot_id() &&
         !ward.has_verdict && site_->settings.gpus.check.empty();
}

std::string Health::check_for(std::size_t gpu) const {
  const Ward& ward = wards_[gpu];
  if (!ward.fault) return "";
  std::string check = fmt::format(
      "{}it has answered for {} with no uncorrected ECC error, failed remap, slowdown "
      "or call for a reset",
      needs_reboot(ward) ? "the machine has restarted, and " : "",
      format_duration(probation(ward)));
  if (!site_->settings.gpus.check.empty()) check += ", and gpus.check passes";
  return ward.failed_check.empty() ? check : check + " (it failed: " + ward.failed_check + ")";
}

void Health::run_check(std::size_t gpu) {
  if (site_->settings.gpus.check.empty()) {
    put_back(gpu);
    return;
  }
  Ward& ward = wards_[gpu];
  const ShellCommand command{
      site_->settings.gpus.check, {}, environment_for(site_->inventory.gpus[gpu]), check_patience};
  ward.checking = true;
  if (!ward.checker) ward.checker = std::make_unique<Worker>(*loop_);
  ward.checker->run([this, gpu, command, began = site_->now()]() -> Worker::Sequel {
    return [this, gpu, began, result = run_shell(command)] {
      Ward& checked = wards_[gpu];
      checked.checking = false;
      if (result.succeeded && checked.fault && checked.well_since <= began) put_back(gpu);
      if (!result.succeeded) checked.failed_check = result.last_line();
      checked.well_since = site_->now();
    };
  });
}

void Health::put_back(std::size_t gpu) {
  wards_[gpu].failed_check.clear();
  record(gpu, "resume", {{"reason", check_for(gpu)}});
  wards_[gpu].fault.reset();
  outages_->withhold(gpu, Obstacle::failed, "");
  save();
}

void Health::pardon(std::size_t gpu) {
  Ward& ward = wards_[gpu];
  ward.fault.reset();
  ward.faults = 0;
  ward.slow_since.reset();
  ward.pardoned = ward.symptoms;
  outages_->withhold(gpu, Obstacle::failed, "");
  save();
}

bool Health::is_news(std::size_t gpu, const std::string& topic) {
  const Time now = site_->now();
  std::map<std::string, Time>& noted = wards_[gpu].noted;
  std::erase_if(noted,
                [&](const auto& entry) { return now - entry.second >= time_between_repeats; });
  return noted.try_emplace(topic, now).second;
}

void Health::record(std::size_t gpu, const char* event, const Json& fields) {
  site_->logbook.record(hardware_event(site_->now(), event, site_->cluster, {0, gpu}),
                        scheduler_actor, fields);
}

// What is kept of GPUs that are absent now stays.
void Health::save() {
  Json kept = site_->logbook.kept(health_key);
  for (std::size_t gpu = 0; gpu < wards_.size(); ++gpu) {
    const Ward& ward = wards_[gpu];
    Json stored{{"boot", boot_id()}, {"pardoned", ward.pardoned}};
    if (ward.fault) {
      stored.update({{"reason", ward.fault->reason},
                     {"boot", ward.fault->boot},
                     {"leaves_no_symptom", ward.fault->leaves_no_symptom},
                     {"spares_jobs", ward.fault->spares_jobs}});
    }
    kept[site_->inventory.gpus[gpu].uuid] = stored;
  }
  site_->logbook.keep(health_key, kept);
}

}  // namespace allot
