#pragma once

#include <vector>

#include "host/gpu/inventory.hpp"
#include "host/gpu/nvml_api.hpp"
#include "host/grants.hpp"

// A GPU's MIG instances. One is known by its profile and place, since ids are reused, so a server
// finds those of the last without any record. All these may stall, and throw std::runtime_error.

namespace allot {

bool in_mig_mode(nvml::Device gpu);
// Smallest first.
std::vector<MigProfile> read_mig_profiles(nvml::Device gpu);
std::vector<MigSlice> list_slices(nvml::Device gpu);

// Finds the slice or makes it. Instances in its way are destroyed, unless a process uses them.
// With `alone`, no process may be using the slice itself either.
MigSlice provide_slice(nvml::Device gpu, const SliceGrant& wanted, bool alone);
// Does nothing if it is not there.
void destroy_slice(nvml::Device gpu, const SliceGrant& slice);

}  // namespace allot
