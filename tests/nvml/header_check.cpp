// Holds allot's NVML declarations to NVIDIA's nvml.h. If this compiles, they agree.

#include <nvml.h>

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "host/gpu/nvml_api.hpp"
#include "telemetry/clocks.hpp"

namespace {

namespace ours = allot::nvml;
namespace clocks = allot::telemetry::clocks;

// NVIDIA's type, in allot's terms.
template <class T>
struct Translate {
  using type = T;
};
template <class T>
using Translated = typename Translate<T>::type;
template <class T>
struct Translate<T*> {
  using type = Translated<T>*;
};
template <class Return, class... Parameters>
struct Translate<Return(Parameters...)> {
  using type = Translated<Return>(Translated<Parameters>...);
};
template <class T>
struct Translate<const T> {
  using type = const Translated<T>;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define TYPE(our, their)    \
  template <>               \
  struct Translate<their> { \
    using type = our;       \
  };                        \
  static_assert(sizeof(std::array<our, 1>) == sizeof(std::array<their, 1>))
// NOLINTEND(bugprone-macro-parentheses)
#define FIELD(our, our_field, their, their_field)                                \
  static_assert(offsetof(ours::our, our_field) == offsetof(their, their_field)); \
  static_assert(sizeof(ours::our::our_field) <= sizeof(their::their_field))

TYPE(ours::Result, nvmlReturn_t);
TYPE(ours::Device, nvmlDevice_t);
TYPE(ours::EventSet, nvmlEventSet_t);
TYPE(ours::GpuInstance, nvmlGpuInstance_t);
TYPE(ours::ComputeInstance, nvmlComputeInstance_t);
TYPE(int, nvmlGpuP2PCapsIndex_t);
TYPE(int, nvmlGpuP2PStatus_t);
TYPE(int, nvmlMemoryErrorType_t);
TYPE(int, nvmlEccCounterType_t);
TYPE(int, nvmlTemperatureSensors_t);
TYPE(ours::Temperature, nvmlTemperature_t);
TYPE(ours::Memory, nvmlMemory_v2_t);
TYPE(ours::Process, nvmlProcessInfo_t);
static_assert(std::is_same_v<nvmlProcessInfo_v2_t, nvmlProcessInfo_t>);  // see nvml.cpp
TYPE(ours::Load, nvmlUtilization_t);
TYPE(ours::ProcessLoad, nvmlProcessUtilizationSample_t);
TYPE(ours::Event, nvmlEventData_t);
TYPE(ours::Field, nvmlFieldValue_t);
TYPE(ours::Span, nvmlGpuInstancePlacement_t);
TYPE(ours::InstanceProfile, nvmlGpuInstanceProfileInfo_v2_t);
TYPE(ours::InstanceInfo, nvmlGpuInstanceInfo_t);
TYPE(ours::ComputeProfile, nvmlComputeInstanceProfileInfo_t);

// The header's macros turn a plain name into the current versioned one before it is quoted.
#define QUOTE(name) #name
#define CHECK(function, theirs)                                          \
  static_assert(std::string_view(ours::function.name) == QUOTE(theirs)); \
  static_assert(std::is_same_v<decltype(ours::function),                 \
                               const ours::Function<Translated<decltype(theirs)>>>)

CHECK(init, nvmlInit);
CHECK(error_string, nvmlErrorString);
CHECK(driver_version, nvmlSystemGetDriverVersion);
CHECK(device_count, nvmlDeviceGetCount);
CHECK(device_at, nvmlDeviceGetHandleByIndex);
CHECK(uuid, nvmlDeviceGetUUID);
CHECK(name, nvmlDeviceGetName);
CHECK(memory, nvmlDeviceGetMemoryInfo_v2);
CHECK(mig_mode, nvmlDeviceGetMigMode);
CHECK(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
CHECK(mig_device_at, nvmlDeviceGetMigDeviceHandleByIndex);
CHECK(p2p_status, nvmlDeviceGetP2PStatus);
CHECK(memory_affinity, nvmlDeviceGetMemoryAffinity);
CHECK(minor_number, nvmlDeviceGetMinorNumber);
CHECK(cpu_affinity, nvmlDeviceGetCpuAffinity);
CHECK(compute_processes, nvmlDeviceGetComputeRunningProcesses);
CHECK(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses);
CHECK(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses);
CHECK(load, nvmlDeviceGetUtilizationRates);
CHECK(process_loads, nvmlDeviceGetProcessUtilization);
CHECK(milliwatts, nvmlDeviceGetPowerUsage);
CHECK(milliwatt_limit, nvmlDeviceGetEnforcedPowerLimit);
CHECK(temperature, nvmlDeviceGetTemperatureV);
CHECK(pcie_replays, nvmlDeviceGetPcieReplayCounter);
CHECK(make_event_set, nvmlEventSetCreate);
CHECK(register_events, nvmlDeviceRegisterEvents);
CHECK(next_event, nvmlEventSetWait);
CHECK(ecc_errors, nvmlDeviceGetTotalEccErrors);
CHECK(remapped_rows, nvmlDeviceGetRemappedRows);
CHECK(fields, nvmlDeviceGetFieldValues);
CHECK(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons);
CHECK(gpu_instance_id, nvmlDeviceGetGpuInstanceId);
CHECK(compute_instance_id, nvmlDeviceGetComputeInstanceId);
CHECK(instance_profile, nvmlDeviceGetGpuInstanceProfileInfoV);
CHECK(instance_spans, nvmlDeviceGetGpuInstancePossiblePlacements);
CHECK(instances, nvmlDeviceGetGpuInstances);
CHECK(make_instance, nvmlDeviceCreateGpuInstanceWithPlacement);
CHECK(instance_info, nvmlGpuInstanceGetInfo);
CHECK(destroy_instance, nvmlGpuInstanceDestroy);
CHECK(compute_profile, nvmlGpuInstanceGetComputeInstanceProfileInfo);
CHECK(compute_instances, nvmlGpuInstanceGetComputeInstances);
CHECK(make_compute_instance, nvmlGpuInstanceCreateComputeInstance);
CHECK(destroy_compute_instance, nvmlComputeInstanceDestroy);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CHECK(old_temperature, nvmlDeviceGetTemperature);
CHECK(old_clock_reasons, nvmlDeviceGetCurrentClocksThrottleReasons);

// Headers before CUDA 13.4 lack this one.
#ifdef NVML_DEVICE_MEMORY_LIMIT_MAX
TYPE(ours::MemoryLimits, nvmlSetMemoryLimits_v1_t);
CHECK(set_memory_limits, nvmlDeviceSetMemoryLimits_v1);
FIELD(MemoryLimits, soft, nvmlSetMemoryLimits_v1_t, softLimit);
FIELD(MemoryLimits, hard, nvmlSetMemoryLimits_v1_t, hardLimit);
static_assert(ours::no_limit == NVML_DEVICE_MEMORY_LIMIT_MAX);
#endif

static_assert(ours::p2p_by_nvlink == NVML_P2P_CAPS_INDEX_NVLINK);
static_assert(ours::p2p_ok == NVML_P2P_STATUS_OK);
static_assert(ours::affinity_by_numa_node == NVML_AFFINITY_SCOPE_NODE);
static_assert(ours::success == NVML_SUCCESS);
static_assert(ours::not_supported == NVML_ERROR_NOT_SUPPORTED);
static_assert(ours::no_permission == NVML_ERROR_NO_PERMISSION);
static_assert(ours::not_found == NVML_ERROR_NOT_FOUND);
static_assert(ours::bad_argument == NVML_ERROR_INVALID_ARGUMENT);
static_assert(ours::too_small == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(ours::timed_out == NVML_ERROR_TIMEOUT);
static_assert(ours::no_such_function == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(ours::gpu_lost == NVML_ERROR_GPU_IS_LOST);
static_assert(ours::reset_needed == NVML_ERROR_RESET_REQUIRED);
static_assert(ours::in_use == NVML_ERROR_IN_USE);
static_assert(ours::unknown_amount == static_cast<ours::Wide>(NVML_VALUE_NOT_AVAILABLE));
static_assert(ours::xid_event == nvmlEventTypeXidCriticalError);
static_assert(ours::uncorrected_errors == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(ours::since_reset == NVML_VOLATILE_ECC);
static_assert(ours::recovery_action_field == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(ours::wide_long_value == NVML_VALUE_TYPE_UNSIGNED_LONG);
static_assert(ours::wide_value == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
static_assert(ours::die_sensor == NVML_TEMPERATURE_GPU);
static_assert(ours::nvlink_total_fields ==
              std::to_array<unsigned>({NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL,
                                       NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL,
                                       NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL,
                                       NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL}));
static_assert(ours::nvlink_link_fields ==
              std::to_array<unsigned>({NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY,
                                       NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY,
                                       NVML_FI_DEV_NVLINK_ERROR_DL_CRC}));
static_assert(ours::nvlink5_link_fields ==
              std::to_array<unsigned>({NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS,
                                       NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS}));
static_assert(ours::most_nvlinks <= NVML_NVLINK_MAX_LINKS);
static_assert(clocks::power_cap == nvmlClocksEventReasonSwPowerCap);
static_assert(clocks::hardware_slowdown == nvmlClocksThrottleReasonHwSlowdown);
static_assert(clocks::software_thermal == nvmlClocksEventReasonSwThermalSlowdown);
static_assert(clocks::hardware_thermal == nvmlClocksThrottleReasonHwThermalSlowdown);
static_assert(clocks::power_brake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
static_assert(ours::last_plain_profile == NVML_GPU_INSTANCE_PROFILE_6_SLICE);
static_assert(ours::double_memory_profile == NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV2);
static_assert(ours::shared_engines == NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED);
static_assert(ours::mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(ours::text_size >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(ours::text_size >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(ours::text_size >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);

static_assert(ours::Memory{}.version == nvmlMemory_v2);
static_assert(ours::InstanceProfile{}.version == nvmlGpuInstanceProfileInfo_v2);
static_assert(ours::Temperature{}.version == nvmlTemperature_v1);
FIELD(Temperature, sensor, nvmlTemperature_t, sensorType);
FIELD(Temperature, celsius, nvmlTemperature_t, temperature);
FIELD(Field, scope, nvmlFieldValue_t, scopeId);
FIELD(Field, type, nvmlFieldValue_t, valueType);
FIELD(Memory, total, nvmlMemory_v2_t, total);
FIELD(Memory, reserved, nvmlMemory_v2_t, reserved);
FIELD(Memory, free, nvmlMemory_v2_t, free);
FIELD(Memory, used, nvmlMemory_v2_t, used);
FIELD(Process, pid, nvmlProcessInfo_t, pid);
FIELD(Process, memory, nvmlProcessInfo_t, usedGpuMemory);
FIELD(Process, gpu_instance, nvmlProcessInfo_t, gpuInstanceId);
FIELD(Load, gpu, nvmlUtilization_t, gpu);
FIELD(ProcessLoad, pid, nvmlProcessUtilizationSample_t, pid);
FIELD(ProcessLoad, time, nvmlProcessUtilizationSample_t, timeStamp);
FIELD(ProcessLoad, compute, nvmlProcessUtilizationSample_t, smUtil);
FIELD(ProcessLoad, memory, nvmlProcessUtilizationSample_t, memUtil);
FIELD(ProcessLoad, encoder, nvmlProcessUtilizationSample_t, encUtil);
FIELD(ProcessLoad, decoder, nvmlProcessUtilizationSample_t, decUtil);
FIELD(Event, type, nvmlEventData_t, eventType);
FIELD(Event, data, nvmlEventData_t, eventData);
FIELD(Event, gpu_instance, nvmlEventData_t, gpuInstanceId);
FIELD(Field, id, nvmlFieldValue_t, fieldId);
FIELD(Field, result, nvmlFieldValue_t, nvmlReturn);
FIELD(Field, value, nvmlFieldValue_t, value);
FIELD(Span, start, nvmlGpuInstancePlacement_t, start);
FIELD(Span, size, nvmlGpuInstancePlacement_t, size);
FIELD(InstanceProfile, id, nvmlGpuInstanceProfileInfo_v2_t, id);
FIELD(InstanceProfile, slices, nvmlGpuInstanceProfileInfo_v2_t, sliceCount);
FIELD(InstanceProfile, most, nvmlGpuInstanceProfileInfo_v2_t, instanceCount);
static_assert(offsetof(ours::InstanceProfile, engines) ==
              offsetof(nvmlGpuInstanceProfileInfo_v2_t, multiprocessorCount));
static_assert(offsetof(ours::ComputeProfile, engines) ==
              offsetof(nvmlComputeInstanceProfileInfo_t, multiprocessorCount));
FIELD(InstanceProfile, mib, nvmlGpuInstanceProfileInfo_v2_t, memorySizeMB);
FIELD(InstanceProfile, name, nvmlGpuInstanceProfileInfo_v2_t, name);
FIELD(InstanceInfo, id, nvmlGpuInstanceInfo_t, id);
FIELD(InstanceInfo, profile, nvmlGpuInstanceInfo_t, profileId);
FIELD(InstanceInfo, span, nvmlGpuInstanceInfo_t, placement);
FIELD(ComputeProfile, id, nvmlComputeInstanceProfileInfo_t, id);
FIELD(ComputeProfile, slices, nvmlComputeInstanceProfileInfo_t, sliceCount);
FIELD(ComputeProfile, most, nvmlComputeInstanceProfileInfo_t, instanceCount);

}  // namespace

int main() { return 0; }
