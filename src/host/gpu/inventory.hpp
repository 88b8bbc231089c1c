#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/value.hpp"

namespace allot {

struct MigSlice {
  std::string uuid;
  std::string profile;  // "3g.40gb"
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
  std::optional<int> start;  // its first memory slice; only root is told
};

struct GpuDevice {
  std::string uuid;
  std::string model;
  Mib memory;               // zero if unknown
  std::string unavailable;  // why it is not given out; empty if it is
  std::vector<MigSlice> slices;
  int island = 0;  // GPUs with the same number are joined by NVLink
  int numa = 0;
  std::vector<int> near_cpus;     // empty if unknown
  std::optional<unsigned> minor;  // of /dev/nvidiaN
  std::vector<MigProfile> mig;    // what it can be cut into; none unless it is in MIG mode
  // What the driver can tell of it.
  bool lists_processes = false;
  bool tells_load = false;
  bool tells_process_load = false;
};

// This machine's GPUs, in the order that nvidia-smi lists them.
struct Inventory {
  std::vector<GpuDevice> gpus;
  std::string driver;
  bool pretend = false;

  std::optional<std::size_t> index_of(const std::string& uuid) const {
    const auto gpu = std::ranges::find(gpus, uuid, &GpuDevice::uuid);
    if (gpu == gpus.end()) return std::nullopt;
    return gpu - gpus.begin();
  }
};

// Asks NVML. If there is no driver or no GPU, throws a message that says so and names --pretend.
// A GPU whose calls stall is unavailable.
Inventory discover_gpus();

// GPUs that are not there, from "8xH100" or "2xA100,1xL40S". The same text gives the same UUIDs.
// Those of "1xH100-MIG" are in MIG mode.
Inventory pretend_gpus(const Value& description);

}  // namespace allot
