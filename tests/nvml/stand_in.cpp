// A stand-in for libnvidia-ml.so.1, for machines with no NVIDIA driver. It plays the machine that
// the file NVML_STAND_IN describes, one item a line:
//
//   driver VERSION
//   init-error CODE
//   gpu UUID MIB off|on|none|lost NAME     the fourth word is its MIG mode, or that it is lost
//   mig SLOT UUID PROFILE                  an instance on the GPU above
//   nvlink UUID...                         the GPUs that the one above is joined to
//   numa NODE                              the NUMA node of the GPU above
//
// A GPU without `nvlink` or `numa` answers that the question is not supported.

#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>

#include "host/gpu/nvml_api.hpp"

namespace nvml = allot::nvml;

struct nvml::OpaqueDevice {
  std::string uuid;
  std::string name;
  std::string mode;
  unsigned long long mib = 0;
  std::map<unsigned, OpaqueDevice*> instances;
  std::optional<std::set<std::string>> peers;
  int numa = -1;
};

namespace {

constexpr nvml::Result uninitialised = 1;
constexpr nvml::Result bad_argument = 2;
constexpr nvml::Result too_small = 7;
constexpr nvml::Result gpu_lost = 15;
constexpr nvml::Result wrong_version = 25;
constexpr unsigned mig_slots = 7;
constexpr int p2p_not_supported = 5;

struct Machine {
  bool started = false;
  nvml::Result init_error = nvml::success;
  std::string driver;
  std::deque<nvml::OpaqueDevice> gpus;
  std::deque<nvml::OpaqueDevice> instances;
};

Machine& machine() {
  static Machine only;
  return only;
}

void read_line(const std::string& line) {
  std::istringstream words(line);
  std::string item;
  words >> item;
  if (item == "driver") words >> machine().driver;
  if (item == "init-error") words >> machine().init_error;
  if (item == "gpu") {
    nvml::OpaqueDevice& gpu = machine().gpus.emplace_back();
    std::getline(words >> gpu.uuid >> gpu.mib >> gpu.mode >> std::ws, gpu.name);
  }
  if (item == "numa") words >> machine().gpus.back().numa;
  if (item == "nvlink") {
    std::set<std::string>& peers = machine().gpus.back().peers.emplace();
    for (std::string uuid; words >> uuid;) peers.insert(uuid);
  }
  if (item == "mig") {
    nvml::OpaqueDevice& instance = machine().instances.emplace_back();
    unsigned slot = 0;
    std::string profile;
    words >> slot >> instance.uuid >> profile;
    instance.name = machine().gpus.back().name + " MIG " + profile;
    machine().gpus.back().instances[slot] = &instance;
  }
}

nvml::Result copy_text(const std::string& text, char* buffer, unsigned size) {
  if (!machine().started) return uninitialised;
  if (text.size() >= size) return too_small;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return nvml::success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names
extern "C" {

nvml::Result nvmlInit_v2() {
  machine() = {};
  const char* path = std::getenv("NVML_STAND_IN");
  std::ifstream file(path ? path : "");
  for (std::string line; std::getline(file, line);) read_line(line);
  machine().started = machine().init_error == nvml::success;
  return machine().init_error;
}

nvml::Result nvmlShutdown() {
  machine() = {};
  return nvml::success;
}

const char* nvmlErrorString(nvml::Result result) {
  if (result == 9) return "Driver Not Loaded";
  if (result == 18) return "Driver/library version mismatch";
  return result == gpu_lost ? "GPU is lost" : "Unknown Error";
}

nvml::Result nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return copy_text(machine().driver, buffer, size);
}

nvml::Result nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(machine().gpus.size());
  return machine().started ? nvml::success : uninitialised;
}

nvml::Result nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml::Device* device) {
  if (index >= machine().gpus.size()) return bad_argument;
  if (machine().gpus[index].mode == "lost") return gpu_lost;
  *device = &machine().gpus[index];
  return nvml::success;
}

nvml::Result nvmlDeviceGetUUID(nvml::Device device, char* buffer, unsigned size) {
  return copy_text(device->uuid, buffer, size);
}

nvml::Result nvmlDeviceGetName(nvml::Device device, char* buffer, unsigned size) {
  return copy_text(device->name, buffer, size);
}

nvml::Result nvmlDeviceGetMemoryInfo_v2(nvml::Device device, nvml::Memory* memory) {
  if (memory->version != (2U << 24 | sizeof *memory)) return wrong_version;
  if (device->mib == 0) return nvml::not_supported;
  memory->total = memory->free = device->mib << 20;
  return nvml::success;
}

nvml::Result nvmlDeviceGetMigMode(nvml::Device device, unsigned* current, unsigned* pending) {
  if (device->mode == "none") return nvml::not_supported;
  *current = *pending = device->mode == "on" ? 1 : 0;
  return nvml::success;
}

nvml::Result nvmlDeviceGetMaxMigDeviceCount(nvml::Device device, unsigned* count) {
  *count = device->mode == "on" ? mig_slots : 0;
  return nvml::success;
}

nvml::Result nvmlDeviceGetMigDeviceHandleByIndex(nvml::Device device, unsigned slot,
                                                 nvml::Device* instance) {
  if (slot >= mig_slots) return bad_argument;
  if (!device->instances.contains(slot)) return nvml::not_found;
  *instance = device->instances[slot];
  return nvml::success;
}

nvml::Result nvmlDeviceGetP2PStatus(nvml::Device one, nvml::Device other, int kind, int* status) {
  if (kind != nvml::p2p_by_nvlink) return bad_argument;
  if (!one->peers || !other->peers) return nvml::not_supported;
  const bool joined = one->peers->contains(other->uuid) || other->peers->contains(one->uuid);
  *status = joined ? nvml::p2p_ok : p2p_not_supported;
  return nvml::success;
}

nvml::Result nvmlDeviceGetMemoryAffinity(nvml::Device device, unsigned words, unsigned long* nodes,
                                         unsigned scope) {
  if (words == 0 || scope != nvml::affinity_by_numa_node) return bad_argument;
  if (device->numa < 0) return nvml::not_supported;
  *nodes = 1UL << device->numa;
  return nvml::success;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
