#pragma once

#include <string>
#include <vector>

#include "host/confine/device_filter.hpp"
#include "spec/json.hpp"

namespace allot {

// What lets one attempt use its GPUs, and holds it to them. It is stored with the job.
struct GpuAccess {
  std::string enforced = "none";
  DeviceRules devices;
  // For each replica, NAME=value: ALLOT_GPUS, CUDA_VISIBLE_DEVICES and whatever else it needs.
  std::vector<std::vector<std::string>> variables;
  std::vector<std::string> mps_folders;  // of the MPS daemons that it is a client of
};

Json to_json(const GpuAccess& access);
GpuAccess gpu_access_from_json(const Json& json);

}  // namespace allot
