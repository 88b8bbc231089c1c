#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"
#include "host/gpu/inventory.hpp"
#include "spec/job.hpp"

namespace allot {

struct GpuGrant {
  std::size_t index = 0;
  std::string uuid;
};

struct SliceGrant {
  std::string profile;  // "3g.40gb"
  int start = 0;
};

// What one replica was given, in a form that outlasts a restart and a change of hardware.
struct Grant {
  std::vector<GpuGrant> gpus;
  GpuPart part;     // of each of them
  MilliGpus share;  // the same, in thousandths
  std::size_t role = 0;
  std::optional<SliceGrant> slice;  // in place of `part`

  // Whether other jobs may use the same memory.
  bool shared() const { return !slice && share.any() && share < one_gpu; }
  // Of a share.
  Mib memory() const { return {part.value / one_gpu.value}; }
};

using Grants = std::vector<Grant>;

Grants grants_for(const Placement& placement, const Cluster& cluster, const Inventory& inventory);
// GPUs are found again by UUID, because their order can change. One that has gone is left out.
Placement placement_of(const Grants& grants, const JobSpec& job, const Inventory& inventory);

// The stored form.
Json to_json(const Grants& all);
Grants grants_from_json(const Json& json);

}  // namespace allot
