#pragma once

// The part of NVIDIA's management library that allot calls, declared here so that building needs
// nothing of NVIDIA's. tests/nvml/header_check.cpp compares each declaration with nvml.h.

namespace allot::nvml {

using Result = int;
using Device = struct OpaqueDevice*;

inline constexpr Result success = 0;
inline constexpr Result not_supported = 3;
inline constexpr Result no_permission = 4;
inline constexpr Result not_found = 6;

inline constexpr unsigned text_size = 96;  // enough for a name, a UUID or a driver's version
inline constexpr unsigned mig_enabled = 1;
inline constexpr int p2p_by_nvlink = 2;
inline constexpr int p2p_ok = 0;
inline constexpr unsigned affinity_by_numa_node = 0;

struct Memory {
  unsigned version = 0x02000028;
  unsigned long long total = 0;
  unsigned long long reserved = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};

// A function's exported name and its type. Names carry their version, because the plain name of a
// function that has several is the oldest.
template <class Signature>
struct Function {
  const char* name;
};

using TextOf = Function<Result(Device, char*, unsigned)>;

inline constexpr Function<Result()> init{"nvmlInit_v2"};
inline constexpr Function<Result()> shutdown{"nvmlShutdown"};
inline constexpr Function<const char*(Result)> error_string{"nvmlErrorString"};
inline constexpr Function<Result(char*, unsigned)> driver_version{"nvmlSystemGetDriverVersion"};
inline constexpr Function<Result(unsigned*)> device_count{"nvmlDeviceGetCount_v2"};
inline constexpr Function<Result(unsigned, Device*)> device_at{"nvmlDeviceGetHandleByIndex_v2"};
inline constexpr TextOf uuid{"nvmlDeviceGetUUID"};
inline constexpr TextOf name{"nvmlDeviceGetName"};
inline constexpr Function<Result(Device, Memory*)> memory{"nvmlDeviceGetMemoryInfo_v2"};
inline constexpr Function<Result(Device, unsigned*, unsigned*)> mig_mode{"nvmlDeviceGetMigMode"};
inline constexpr Function<Result(Device, unsigned*)> mig_slots{"nvmlDeviceGetMaxMigDeviceCount"};
inline constexpr Function<Result(Device, unsigned, Device*)> mig_device_at{
    "nvmlDeviceGetMigDeviceHandleByIndex"};
inline constexpr Function<Result(Device, Device, int, int*)> p2p_status{"nvmlDeviceGetP2PStatus"};
inline constexpr Function<Result(Device, unsigned, unsigned long*, unsigned)> memory_affinity{
    "nvmlDeviceGetMemoryAffinity"};

}  // namespace allot::nvml
