// A stand-in for libcuda.so.1, with just what tests/gpu/cuda_probe.cpp calls. Its process shows in
// the NVML stand-in, and its allocations meet that one's limits and the MPS stand-in's. It sees the
// GPUs whose nodes in NVML_STAND_IN.d no device filter keeps it from opening.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

#include "machine.hpp"

namespace stand_in {
namespace {

constexpr int success = 0;
constexpr int out_of_memory = 2;
constexpr int no_device = 100;

struct Visible {
  std::string gpu;
  std::string uuid;  // its own, or its MIG instance's
  unsigned instance = nvml::no_instance;
  nvml::Wide mib = 0;
};

std::vector<Visible> visible;
Visible current;
Process self;
nvml::Wide mps_cap = nvml::no_limit;

std::vector<Visible> openable() {
  const Machine machine;
  std::vector<Visible> all;
  for (const Gpu& gpu : machine.gpus) {
    const std::string node = machine.folder + "/nvidia" + std::to_string(gpu.minor);
    if (open(node.c_str(), O_RDWR | O_CLOEXEC) < 0 && errno == EPERM) continue;
    if (gpu.mode != "on") all.push_back({gpu.uuid, gpu.uuid, nvml::no_instance, gpu.mib});
    for (const Instance& instance : gpu.instances) {
      for (const ComputeInstance& part : instance.parts)
        all.push_back({gpu.uuid, part.uuid, instance.id, gpu.profile_of(instance).mib});
    }
  }
  return all;
}

std::string own_cgroup() {
  std::ifstream lines("/proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0::") && line != "0::/") return line.substr(3);
  }
  return "-";
}

// Without a daemon, a client runs on as an ordinary process.
void join_mps() {
  const char* pipe = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  if (pipe == nullptr || access((std::string(pipe) + "/control").c_str(), W_OK) != 0) return;
  self.kind = "mps";
  std::ofstream(std::string(pipe) + "/clients", std::ios::app) << getpid() << '\n';
  if (nvml::Wide cap = 0; std::ifstream(std::string(pipe) + "/cap") >> cap) mps_cap = cap;
}

bool has_room(const Gpu& gpu, nvml::Wide mib) {
  nvml::Wide on_device = mib;
  nvml::Wide in_cgroup = mib;
  for (const Process& process : gpu.processes) {
    if (process.instance == self.instance) on_device += process.mib.value_or(0);
    if (process.cgroup == self.cgroup) in_cgroup += process.mib.value_or(0);
  }
  return on_device <= current.mib && self.mib.value_or(0) + mib <= mps_cap &&
         std::ranges::all_of(gpu.limits, [&](const auto& limit) {
           return !limit.first.ends_with(self.cgroup) || in_cgroup <= limit.second;
         });
}

void show_self() {
  Machine machine;
  machine.save(*machine.find(current.gpu), self);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names
extern "C" {

int cuInit(unsigned /*flags*/) {
  const std::vector<Visible> all = openable();
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  if (chosen == nullptr) visible = all;
  std::istringstream names(chosen ? chosen : "");
  for (std::string name; std::getline(names, name, ',');) {
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (name == all[at].uuid || name == std::to_string(at)) visible.push_back(all[at]);
    }
  }
  return visible.empty() ? no_device : success;
}

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible.size());
  return success;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return success;
}

int cuDeviceGetUuid_v2(unsigned char* bytes, int device) {
  std::string digits = visible.at(static_cast<std::size_t>(device)).uuid.substr(4);
  std::erase(digits, '-');
  digits.resize(32, '0');
  for (std::size_t at = 0; at < 16; ++at)
    bytes[at] =
        static_cast<unsigned char>(std::strtoul(digits.substr(2 * at, 2).c_str(), nullptr, 16));
  return success;
}

int cuDevicePrimaryCtxRetain(void** /*context*/, int device) {
  current = visible.at(static_cast<std::size_t>(device));
  self = {getpid(), 0, false, "compute", current.instance, own_cgroup()};
  join_mps();
  show_self();
  return success;
}

int cuCtxSetCurrent(void* /*context*/) { return success; }
int cuModuleLoadData(void** /*module*/, const char* /*text*/) { return success; }
int cuModuleGetFunction(void** /*function*/, void* /*module*/, const char* /*name*/) {
  return success;
}

int cuMemAlloc_v2(std::uint64_t* /*address*/, std::size_t bytes) {
  Machine machine;
  const Gpu& gpu = *machine.find(current.gpu);
  if (!has_room(gpu, bytes >> 20)) return out_of_memory;
  self.mib = self.mib.value_or(0) + (bytes >> 20);
  machine.save(gpu, self);
  return success;
}

int cuLaunchKernel(void* /*function*/, unsigned /*blocks*/, unsigned /*y*/, unsigned /*z*/,
                   unsigned /*threads*/, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                   void* /*stream*/, void** /*parameters*/, void* /*extra*/) {
  if (!std::exchange(self.busy, true)) show_self();
  return success;
}

int cuCtxSynchronize() {
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return success;
}

// What the probe's first kernel would have left.
int cuMemcpyDtoH_v2(std::uint32_t* squares, std::uint64_t /*address*/, std::size_t bytes) {
  for (std::uint32_t at = 0; at < bytes / sizeof at; ++at) squares[at] = at * at;
  return success;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
