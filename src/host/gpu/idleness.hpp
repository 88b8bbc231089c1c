#pragma once

#include <map>
#include <string>

#include "host/gpu/occupancy.hpp"

namespace allot {

// Why the driver cannot tell whether a job uses this GPU, or its share of it; empty if it can.
std::string why_idleness_is_unknown(const GpuDevice& gpu, bool shared, const GpuSettings& settings);

// Enforces `idle_timeout`: a warning at half of it, and then the stop. Only time for which all of a
// job's GPUs were seen to be idle counts.
class Idleness {
 public:
  Idleness(const Site& site, Jobs& jobs) : site_(&site), jobs_(&jobs) {}

  void observe(std::size_t gpu, const Sample& sample, const Occupancy& occupancy);
  // Forgets the attempts that are over.
  void prune();

 private:
  struct Clock {
    std::string tag;
    Time active_at;
    std::map<std::string, Time> seen_at;  // by UUID
    bool warned = false;
    bool told_of_limits = false;
  };

  bool is_active(std::size_t gpu, const Sample& sample, const Tenant& tenant, Clock& clock);
  void judge(const JobRecord& job, Millis timeout, Clock& clock);

  const Site* site_;
  Jobs* jobs_;
  std::map<JobId, Clock> clocks_;
};

}  // namespace allot
