#include "host/gpu/fault_findings.hpp"

#include <fmt/format.h>

#include "host/gpu/symptoms.hpp"

namespace allot {
namespace {

using telemetry::Finding;

// It has no evidence if the GPU is not at fault.
Finding examine(const Site& site, const Outages& outages, const Patrol* patrol, std::size_t gpu) {
  const GpuDevice& device = site.inventory.gpus[gpu];
  const std::map<Obstacle, std::string>& obstacles = outages.obstacles_of(gpu);
  const Outage* outage = outages.of({0, gpu});
  Finding finding{.subject = device.uuid, .node = site.node().name, .gpu = gpu};
  std::string reason;
  if (const auto fault = obstacles.find(Obstacle::failed);
      fault != obstacles.end() && patrol != nullptr) {
    reason = fault->second;
    finding.evidence.push_back("It was taken out of service: " + reason + ".");
    for (const std::string& symptom : symptoms_in(patrol->last_sample(gpu))) {
      if (symptom != reason)
        finding.evidence.push_back("The driver also reports: " + symptom + ".");
    }
    finding.closes_when = "allot resume puts it back, or " + patrol->health().check_for(gpu);
  } else if (outage != nullptr && outage->failed) {
    reason = outage->reason.empty() ? "no reason was given" : outage->reason;
    finding.evidence.push_back("An administrator marked it as failed: " + reason + ".");
    finding.closes_when = "allot resume puts it back";
  } else if (device.uuid.empty() && !obstacles.contains(Obstacle::unmanaged)) {
    reason = device.unavailable;
    finding.evidence.push_back("It did not answer when the server started: " + reason + ".");
    finding.closes_when = "it answers when the server is started again";
  } else {
    return {};
  }
  if (!device.uuid.empty())
    finding.evidence.push_back(fmt::format("It is the {} {}.", device.model, device.uuid));
  finding.message = fmt::format("GPU {} of {} is faulty: {}", gpu, finding.node, reason);
  return finding;
}

// One that no longer tells its UUID keeps the finding that it had.
std::string subject_at(std::size_t gpu, const Site& site, const telemetry::Casebook& casebook) {
  for (const auto& [key, finding] : casebook.open()) {
    if (!finding.job && finding.gpu == gpu && !site.inventory.index_of(finding.subject))
      return finding.subject;
  }
  return std::to_string(gpu);
}

}  // namespace

void mind_faulty_gpus(const Site& site, const Outages& outages, const Patrol* patrol,
                      telemetry::Casebook& casebook) {
  const Time now = site.logbook.since_1970(site.now());
  std::set<std::string> faulty;
  for (std::size_t gpu = 0; gpu < site.inventory.gpus.size(); ++gpu) {
    Finding finding = examine(site, outages, patrol, gpu);
    if (finding.evidence.empty()) continue;
    if (finding.subject.empty()) finding.subject = subject_at(gpu, site, casebook);
    faulty.insert(finding.subject);
    casebook.raise(std::move(finding), now);
  }
  casebook.close_if(
      [&](const Finding& finding) {
        if (finding.job || faulty.contains(finding.subject)) return "";
        return site.inventory.index_of(finding.subject) ? "it has been put back"
                                                        : "it has been replaced or removed";
      },
      now);
}

}  // namespace allot
