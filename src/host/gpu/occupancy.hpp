#pragma once

#include <vector>

#include "host/gpu/sensor.hpp"
#include "host/jobs.hpp"

namespace allot {

// A job that has been given a GPU, or part of it.
struct Tenant {
  const JobRecord* job = nullptr;
  std::vector<const Grant*> grants;  // those on this GPU
  std::vector<GpuProcess> processes;

  // None if it has the GPU whole, or slices of it.
  const Grant* share() const { return grants[0]->shared() ? grants[0] : nullptr; }
};

// Whose the processes of one sample are. It points into the jobs' records, so it is not to be kept.
struct Occupancy {
  std::vector<Tenant> tenants;
  std::vector<GpuProcess> others;
};

Occupancy occupancy_of(const Site& site, const Jobs& jobs, std::size_t gpu, const Sample& sample);

}  // namespace allot
