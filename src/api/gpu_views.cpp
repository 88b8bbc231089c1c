#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "core/inspection.hpp"
#include "host/gpu/diagnostics.hpp"
#include "host/gpu/symptoms.hpp"

namespace allot {
namespace {

Json slice_view(const SliceGrant& slice) {
  return {{"profile", slice.profile}, {"start", slice.start}};
}

void add_holders(Host& host, Json& gpus) {
  const Site& site = host.site();
  for (const JobId id : jobs_on(site.scheduler.state(), {})) {
    const JobRecord& job = host.jobs().live().at(id);
    for (const Grant& grant : job.grants) {
      Json holder = job_reference(job);
      holder.update({{"user", job.spec.user},
                     {"queue", job.spec.queue},
                     {"share", thousandths_to_json(grant.share.value)}});
      if (grant.slice) holder["mig"] = slice_view(*grant.slice);
      for (const GpuGrant& gpu : grant.gpus) {
        if (const auto index = site.inventory.index_of(gpu.uuid))
          gpus[*index]["jobs"].push_back(holder);
      }
    }
  }
}

// Returns whether it is. An administrator's word yields only to a weightier one of the server's.
bool add_if_out_of_service(Host& host, std::size_t index, Json& gpu) {
  const Outage* outage = host.outages().of({0, index});
  const std::map<Obstacle, std::string>& obstacles = host.outages().obstacles_of(index);
  if (!obstacles.empty() && (outage == nullptr || obstacles.begin()->first <= Obstacle::failed)) {
    gpu.update(
        {{"state", to_string(obstacles.begin()->first)}, {"reason", obstacles.begin()->second}});
  } else if (outage != nullptr) {
    gpu.update({{"state", outage->state()},
                {"reason", outage->reason.empty() ? "no reason was given" : outage->reason}});
  } else {
    return false;
  }
  gpu["free"] = 0;
  return true;
}

// In thousandths. Of a GPU that is cut, it is what the smallest slices could still take.
std::int64_t free_part(const Site& site, std::size_t index, const Json& holders) {
  const GpuKind& kind = site.cluster.kind_of(0, index);
  Slices cut = 0;
  for (const Json& holder : holders) {
    if (!holder.contains("mig")) continue;
    const auto profile =
        std::ranges::find(kind.mig, holder["mig"]["profile"].get<std::string>(), &MigProfile::name);
    if (profile != kind.mig.end()) cut |= profile->at(holder["mig"]["start"]);
  }
  if (cut == 0)
    return std::max(site.scheduler.ledger().left(0, index), GpuPart{}).value /
           kind.thousandth().value;
  const MigProfile& least = kind.mig.front();
  const auto places =
      std::ranges::count_if(least.starts, [&](int start) { return (least.at(start) & cut) == 0; });
  return in_thousandths(units_of(kind, least) * places).value;
}

void add_state(Host& host, std::size_t index, Json& gpu) {
  const Site& site = host.site();
  if (!site.inventory.gpus[index].unavailable.empty() || add_if_out_of_service(host, index, gpu))
    return;
  const std::int64_t left = free_part(site, index, gpu["jobs"]);
  gpu["free"] = thousandths_to_json(left);
  if (left < one_gpu.value) gpu["state"] = left > 0 ? "shared" : "busy";
  if (const std::optional<JobId> holder = kept_for(site.scheduler.state(), {0, index})) {
    gpu["held_for"] = job_reference(host.jobs().live().at(*holder));
    if (gpu["state"] == "free") gpu["state"] = "held";
  }
}

void add_readings(const Site& site, const Patrol& patrol, std::size_t index, Json& gpu) {
  const Sample& sample = patrol.last_sample(index);
  gpu["load"] = telemetry::figure_view(sample.reading.load);
  gpu["throttled"] = throttling_in(sample);
  gpu["returns_when"] = text_or_null(patrol.health().check_for(index));
  for (const Outsider& outsider : patrol.outsiders().on(index)) {
    gpu["outsiders"].push_back(
        {{"pid", outsider.pid},
         {"user", text_or_null(outsider.user)},
         {"program", text_or_null(outsider.program)},
         {"memory_mib", outsider.memory ? Json(outsider.memory->value) : Json()},
         {"job", outsider.job ? Json(public_id(*outsider.job)) : Json()},
         {"since", site.logbook.date_time(outsider.since)},
         {"stop_at", outsider.stop_at ? Json(site.logbook.date_time(*outsider.stop_at)) : Json()}});
  }
}

void add_reservations(Host& host, Json& gpus) {
  for (const Booking& booking : host.reservations().bookings()) {
    const Json window = window_of(host.site(), booking.reservation);
    for (const Target& target : booking.gpus) {
      Json& gpu = gpus[target.gpu.value_or(0)];
      gpu["reservations"].push_back(window);
      if (window["active"] && gpu["state"] == "free") gpu["state"] = "reserved";
    }
  }
}

}  // namespace

Json gpus_view(const Inventory& inventory) {
  Json gpus = Json::array();
  for (const GpuDevice& gpu : inventory.gpus) {
    Json slices = Json::array();
    for (const MigSlice& slice : gpu.slices) {
      slices.push_back({{"uuid", slice.uuid},
                        {"profile", slice.profile},
                        {"start", slice.start ? Json(*slice.start) : Json()}});
    }
    Json profiles = Json::array();
    for (const MigProfile& profile : gpu.mig) profiles.push_back(profile.name);
    gpus.push_back({{"node", nullptr},
                    {"index", gpus.size()},
                    {"uuid", text_or_null(gpu.uuid)},
                    {"model", gpu.model},
                    {"memory_mib", gpu.memory.any() ? Json(gpu.memory.value) : Json()},
                    {"island", gpu.island},
                    {"numa", gpu.numa},
                    {"state", gpu.unavailable.empty() ? "free" : "unavailable"},
                    {"free", gpu.unavailable.empty() ? 1 : 0},
                    {"jobs", Json::array()},
                    {"reason", text_or_null(gpu.unavailable)},
                    {"held_for", nullptr},
                    {"reservations", Json::array()},
                    {"mig_slices", slices},
                    {"mig_profiles", profiles},
                    {"near_cpus", gpu.near_cpus},
                    {"load", nullptr},
                    {"throttled", Json::array()},
                    {"returns_when", nullptr},
                    {"outsiders", Json::array()},
                    {"telemetry", telemetry::gpu_reading_view({})},
                    {"pretend", inventory.pretend}});
  }
  return gpus;
}

Json gpus_view(Host& host) {
  Json gpus = gpus_view(host.site().inventory);
  add_holders(host, gpus);
  const Patrol* patrol = host.warden().patrol();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    gpus[index]["node"] = host.site().node().name;
    gpus[index]["telemetry"] = gpu_reading_view(host.observer().reading_of(Target{0, index}));
    add_state(host, index, gpus[index]);
    if (patrol != nullptr) add_readings(host.site(), *patrol, index, gpus[index]);
  }
  add_reservations(host, gpus);
  return gpus;
}

void describe_part(const Grant& grant, Json& replica) {
  if (grant.shared() || grant.slice) replica["share"] = thousandths_to_json(grant.share.value);
  if (grant.slice) replica["mig"] = slice_view(*grant.slice);
}

std::vector<Diagnostic> gpu_diagnostics(Host& host) {
  const Patrol* patrol = host.warden().patrol();
  std::vector<Diagnostic> diagnostics = watch_diagnostics(host.site(), patrol);
  if (const std::string trouble = host.observer().findings().webhook().warning(); !trouble.empty())
    diagnostics.push_back({"webhook", "warn", trouble});
  if (!host.site().confinement.root()) return diagnostics;  // there is no filter to get round
  for (Diagnostic& way : ways_round_the_filter(patrol != nullptr && patrol->fence().stands()))
    diagnostics.push_back(std::move(way));
  return diagnostics;
}

}  // namespace allot
