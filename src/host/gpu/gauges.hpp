#pragma once

#include <map>
#include <vector>

#include "host/gpu/infiniband.hpp"
#include "host/gpu/occupancy.hpp"
#include "telemetry/average.hpp"
#include "telemetry/meter.hpp"
#include "telemetry/run.hpp"

namespace allot {

// Makes readings of the GPUs' samples, and divides them among the jobs.
class Gauges {
 public:
  explicit Gauges(const Site& site) : site_(&site), dials_(site.inventory.gpus.size()) {}

  void observe(std::size_t gpu, const Sample& sample, const Occupancy& occupancy);
  void observe(InfinibandErrors errors);

  // All its figures are missing if it is stale.
  telemetry::Reading reading_of(std::size_t gpu) const;
  // Its mean watts over `policy.sustain`. Nothing if it is not being measured.
  std::optional<telemetry::Mean> draw_of(std::size_t gpu) const;
  // One for each of its GPUs, with the mean loads since the last call.
  std::vector<telemetry::Stake> take_stakes(const JobRecord& job);
  std::vector<Metered> take_metered() { return meter_.take(); }

 private:
  struct Tab {
    telemetry::Stake stake;
    int samples = 0;  // since it was last taken
  };
  struct Dial {
    std::optional<Time> seen_at;
    telemetry::Reading reading;
    telemetry::Average draw;
    std::map<JobId, Tab> tabs;
  };

  bool is_fresh(const Dial& dial) const;
  telemetry::Stake stake_of(std::size_t gpu, const Sample& sample, const Occupancy& occupancy,
                            const Tenant& tenant) const;

  const Site* site_;
  std::vector<Dial> dials_;
  InfinibandErrors infiniband_;
  Time infiniband_at_;
  telemetry::Meter meter_;
};

// Who may see a job's findings, as `telemetry::Run` has it.
inline std::string owner_of(const JobRecord& job) {
  return std::to_string(job.submitter.account.uid);
}

}  // namespace allot
