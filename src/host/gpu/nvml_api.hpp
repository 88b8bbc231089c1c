#pragma once

#include <array>

// The part of NVIDIA's management library that allot calls, declared here so that building needs
// nothing of NVIDIA's. tests/nvml/header_check.cpp compares each declaration with nvml.h.

namespace allot::nvml {

using Result = int;
using Wide = unsigned long long;
using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpuInstance = struct OpaqueGpuInstance*;
using ComputeInstance = struct OpaqueComputeInstance*;

inline constexpr Result success = 0;
inline constexpr Result bad_argument = 2;
inline constexpr Result not_supported = 3;
inline constexpr Result no_permission = 4;
inline constexpr Result not_found = 6;
inline constexpr Result too_small = 7;
inline constexpr Result timed_out = 10;
inline constexpr Result no_such_function = 13;
inline constexpr Result gpu_lost = 15;
inline constexpr Result reset_needed = 16;
inline constexpr Result in_use = 19;

inline constexpr unsigned text_size = 96;  // enough for a name, a UUID or a driver's version
inline constexpr unsigned mig_enabled = 1;
inline constexpr int p2p_by_nvlink = 2;
inline constexpr int p2p_ok = 0;
inline constexpr unsigned affinity_by_numa_node = 0;
inline constexpr Wide unknown_amount = ~0ULL;
inline constexpr Wide no_limit = ~0ULL;
inline constexpr unsigned no_instance = ~0U;
inline constexpr Wide xid_event = 0x8;
inline constexpr int uncorrected_errors = 1;
inline constexpr int since_reset = 0;
inline constexpr unsigned recovery_action_field = 230;
inline constexpr int wide_long_value = 2;
inline constexpr int wide_value = 3;
inline constexpr int die_sensor = 0;

// The fields that count NVLink's errors: for all links together, for each, and for each from
// Blackwell on.
inline constexpr std::array<unsigned, 4> nvlink_total_fields{38, 45, 52, 59};
inline constexpr std::array<unsigned, 3> nvlink_link_fields{161, 162, 163};
inline constexpr std::array<unsigned, 2> nvlink5_link_fields{208, 215};
inline constexpr unsigned most_nvlinks = 18;

// Profiles are asked for by index. Those up to `last_plain_profile`, and `double_memory_profile`,
// differ only in size; the rest add or drop media or graphics engines.
inline constexpr unsigned last_plain_profile = 6;
inline constexpr unsigned double_memory_profile = 9;
inline constexpr unsigned instance_profiles = 18;
inline constexpr unsigned compute_profiles = 8;
inline constexpr unsigned shared_engines = 0;

struct Memory {
  unsigned version = 0x02000028;
  Wide total = 0;
  Wide reserved = 0;
  Wide free = 0;
  Wide used = 0;
};

struct Process {
  unsigned pid = 0;
  Wide memory = 0;
  unsigned gpu_instance = no_instance;
  unsigned compute_instance = no_instance;
};

struct Load {
  unsigned gpu = 0;
  unsigned memory = 0;
};

struct ProcessLoad {
  unsigned pid = 0;
  Wide time = 0;
  unsigned compute = 0;
  unsigned memory = 0;
  unsigned encoder = 0;
  unsigned decoder = 0;
};

struct Event {
  Device device = nullptr;
  Wide type = 0;
  Wide data = 0;
  unsigned gpu_instance = no_instance;
  unsigned compute_instance = no_instance;
};

struct Field {
  unsigned id = 0;
  unsigned scope = 0;
  long long time = 0;
  long long latency = 0;
  int type = 0;
  Result result = success;
  unsigned value = 0;  // the first half of a union
  unsigned rest = 0;   // it counts only if the type is a wide one
};

struct Temperature {
  unsigned version = 0x0100000c;
  int sensor = die_sensor;
  int celsius = 0;
};

struct Span {
  unsigned start = 0;
  unsigned size = 0;
};

struct InstanceProfile {
  unsigned version = 0x02000098;
  unsigned id = 0;
  unsigned p2p = 0;
  unsigned slices = 0;
  unsigned most = 0;
  std::array<unsigned, 6> engines{};
  Wide mib = 0;
  std::array<char, text_size> name{};
};

struct InstanceInfo {
  Device device = nullptr;
  unsigned id = 0;
  unsigned profile = 0;
  Span span;
};

struct ComputeProfile {
  unsigned id = 0;
  unsigned slices = 0;
  unsigned most = 0;
  std::array<unsigned, 6> engines{};
};

struct MemoryLimits {
  const char* cgroup = nullptr;
  Wide soft = 0;
  Wide hard = no_limit;
};

// A function's exported name and its type. Names carry their version, because the plain name of a
// function that has several is the oldest.
template <class Signature>
struct Function {
  const char* name;
};

template <class... Parameters>
using OfDevice = Function<Result(Device, Parameters...)>;
template <class... Parameters>
using OfInstance = Function<Result(GpuInstance, Parameters...)>;
using TextOf = OfDevice<char*, unsigned>;
using ProcessesOf = OfDevice<unsigned*, Process*>;

inline constexpr Function<Result()> init{"nvmlInit_v2"};
inline constexpr Function<const char*(Result)> error_string{"nvmlErrorString"};
inline constexpr Function<Result(char*, unsigned)> driver_version{"nvmlSystemGetDriverVersion"};
inline constexpr Function<Result(unsigned*)> device_count{"nvmlDeviceGetCount_v2"};
inline constexpr Function<Result(unsigned, Device*)> device_at{"nvmlDeviceGetHandleByIndex_v2"};
inline constexpr TextOf uuid{"nvmlDeviceGetUUID"};
inline constexpr TextOf name{"nvmlDeviceGetName"};
inline constexpr OfDevice<unsigned*> minor_number{"nvmlDeviceGetMinorNumber"};
inline constexpr OfDevice<Memory*> memory{"nvmlDeviceGetMemoryInfo_v2"};
inline constexpr OfDevice<Device, int, int*> p2p_status{"nvmlDeviceGetP2PStatus"};
inline constexpr OfDevice<unsigned, unsigned long*, unsigned> memory_affinity{
    "nvmlDeviceGetMemoryAffinity"};
inline constexpr OfDevice<unsigned, unsigned long*> cpu_affinity{"nvmlDeviceGetCpuAffinity"};

inline constexpr ProcessesOf compute_processes{"nvmlDeviceGetComputeRunningProcesses_v3"};
inline constexpr ProcessesOf graphics_processes{"nvmlDeviceGetGraphicsRunningProcesses_v3"};
inline constexpr ProcessesOf mps_processes{"nvmlDeviceGetMPSComputeRunningProcesses_v3"};
inline constexpr OfDevice<Load*> load{"nvmlDeviceGetUtilizationRates"};
inline constexpr OfDevice<ProcessLoad*, unsigned*, Wide> process_loads{
    "nvmlDeviceGetProcessUtilization"};
// From R615.
inline constexpr OfDevice<MemoryLimits*> set_memory_limits{"nvmlDeviceSetMemoryLimits_v1"};

inline constexpr OfDevice<unsigned*> milliwatts{"nvmlDeviceGetPowerUsage"};
inline constexpr OfDevice<unsigned*> milliwatt_limit{"nvmlDeviceGetEnforcedPowerLimit"};
inline constexpr OfDevice<Temperature*> temperature{"nvmlDeviceGetTemperatureV"};
inline constexpr OfDevice<int, unsigned*> old_temperature{"nvmlDeviceGetTemperature"};
inline constexpr OfDevice<unsigned*> pcie_replays{"nvmlDeviceGetPcieReplayCounter"};

inline constexpr Function<Result(EventSet*)> make_event_set{"nvmlEventSetCreate"};
inline constexpr OfDevice<Wide, EventSet> register_events{"nvmlDeviceRegisterEvents"};
inline constexpr Function<Result(EventSet, Event*, unsigned)> next_event{"nvmlEventSetWait_v2"};
inline constexpr OfDevice<int, int, Wide*> ecc_errors{"nvmlDeviceGetTotalEccErrors"};
inline constexpr OfDevice<unsigned*, unsigned*, unsigned*, unsigned*> remapped_rows{
    "nvmlDeviceGetRemappedRows"};
inline constexpr OfDevice<int, Field*> fields{"nvmlDeviceGetFieldValues"};
inline constexpr OfDevice<Wide*> clock_reasons{"nvmlDeviceGetCurrentClocksEventReasons"};
inline constexpr OfDevice<Wide*> old_clock_reasons{"nvmlDeviceGetCurrentClocksThrottleReasons"};

inline constexpr OfDevice<unsigned*, unsigned*> mig_mode{"nvmlDeviceGetMigMode"};
inline constexpr OfDevice<unsigned*> mig_slots{"nvmlDeviceGetMaxMigDeviceCount"};
inline constexpr OfDevice<unsigned, Device*> mig_device_at{"nvmlDeviceGetMigDeviceHandleByIndex"};
inline constexpr OfDevice<unsigned*> gpu_instance_id{"nvmlDeviceGetGpuInstanceId"};
inline constexpr OfDevice<unsigned*> compute_instance_id{"nvmlDeviceGetComputeInstanceId"};
inline constexpr OfDevice<unsigned, InstanceProfile*> instance_profile{
    "nvmlDeviceGetGpuInstanceProfileInfoV"};
inline constexpr OfDevice<unsigned, Span*, unsigned*> instance_spans{
    "nvmlDeviceGetGpuInstancePossiblePlacements_v2"};
inline constexpr OfDevice<unsigned, GpuInstance*, unsigned*> instances{"nvmlDeviceGetGpuInstances"};
inline constexpr OfDevice<unsigned, const Span*, GpuInstance*> make_instance{
    "nvmlDeviceCreateGpuInstanceWithPlacement"};
inline constexpr OfInstance<InstanceInfo*> instance_info{"nvmlGpuInstanceGetInfo"};
inline constexpr OfInstance<> destroy_instance{"nvmlGpuInstanceDestroy"};
inline constexpr OfInstance<unsigned, unsigned, ComputeProfile*> compute_profile{
    "nvmlGpuInstanceGetComputeInstanceProfileInfo"};
inline constexpr OfInstance<unsigned, ComputeInstance*, unsigned*> compute_instances{
    "nvmlGpuInstanceGetComputeInstances"};
inline constexpr OfInstance<unsigned, ComputeInstance*> make_compute_instance{
    "nvmlGpuInstanceCreateComputeInstance"};
inline constexpr Function<Result(ComputeInstance)> destroy_compute_instance{
    "nvmlComputeInstanceDestroy"};

}  // namespace allot::nvml
