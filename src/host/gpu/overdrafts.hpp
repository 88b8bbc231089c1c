#pragma once

#include <map>
#include <string>

#include "host/gpu/occupancy.hpp"

namespace allot {

// Kills a job whose processes together have more of a GPU's memory than its share. Only its own use
// counts, so a neighbour is never the one.
class Overdrafts {
 public:
  Overdrafts(const Site& site, Jobs& jobs) : site_(&site), jobs_(&jobs) {}

  void observe(std::size_t gpu, const Occupancy& occupancy);
  // Forgets the jobs that have ended.
  void prune();

 private:
  void judge(std::size_t gpu, const Tenant& tenant, Mib share);

  const Site* site_;
  Jobs* jobs_;
  // The tag of the last attempt that was killed, or told that it cannot be watched.
  std::map<JobId, std::string> killed_;
  std::map<JobId, std::string> told_;
};

}  // namespace allot
