// Holds allot's NVML declarations to NVIDIA's nvml.h. If this compiles, they agree.

#include <nvml.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "host/gpu/nvml_api.hpp"

namespace {

namespace ours = allot::nvml;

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
template <>
struct Translate<nvmlReturn_t> {
  using type = ours::Result;
};
template <>
struct Translate<nvmlDevice_t> {
  using type = ours::Device;
};
template <>
struct Translate<nvmlMemory_v2_t> {
  using type = ours::Memory;
};
template <>
struct Translate<nvmlGpuP2PCapsIndex_t> {
  using type = int;
};
template <>
struct Translate<nvmlGpuP2PStatus_t> {
  using type = int;
};

// The header's macros turn a plain name into the current versioned one before it is quoted.
#define QUOTE(name) #name
#define CHECK(function, theirs)                                          \
  static_assert(std::string_view(ours::function.name) == QUOTE(theirs)); \
  static_assert(std::is_same_v<decltype(ours::function),                 \
                               const ours::Function<Translated<decltype(theirs)>>>)

CHECK(init, nvmlInit);
CHECK(shutdown, nvmlShutdown);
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

static_assert(sizeof(nvmlGpuP2PCapsIndex_t) == sizeof(int));
static_assert(sizeof(nvmlGpuP2PStatus_t) == sizeof(int));
static_assert(ours::p2p_by_nvlink == NVML_P2P_CAPS_INDEX_NVLINK);
static_assert(ours::p2p_ok == NVML_P2P_STATUS_OK);
static_assert(ours::affinity_by_numa_node == NVML_AFFINITY_SCOPE_NODE);
static_assert(sizeof(nvmlReturn_t) == sizeof(ours::Result));
static_assert(sizeof(nvmlDevice_t) == sizeof(void*));
static_assert(ours::success == NVML_SUCCESS);
static_assert(ours::not_supported == NVML_ERROR_NOT_SUPPORTED);
static_assert(ours::no_permission == NVML_ERROR_NO_PERMISSION);
static_assert(ours::not_found == NVML_ERROR_NOT_FOUND);
static_assert(ours::mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(ours::text_size >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(ours::text_size >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(ours::text_size >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);

static_assert(sizeof(ours::Memory) == sizeof(nvmlMemory_v2_t));
static_assert(ours::Memory{}.version == nvmlMemory_v2);
static_assert(offsetof(ours::Memory, total) == offsetof(nvmlMemory_v2_t, total));
static_assert(offsetof(ours::Memory, reserved) == offsetof(nvmlMemory_v2_t, reserved));
static_assert(offsetof(ours::Memory, free) == offsetof(nvmlMemory_v2_t, free));
static_assert(offsetof(ours::Memory, used) == offsetof(nvmlMemory_v2_t, used));

}  // namespace

int main() { return 0; }
