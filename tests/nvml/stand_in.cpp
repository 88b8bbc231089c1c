// A stand-in for libnvidia-ml.so.1, for machines with no NVIDIA driver. machine.hpp says how a test
// describes the GPUs, and the other stand_in_*.cpp have the rest of its functions.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

#include "calls.hpp"

namespace stand_in {
namespace {

constexpr int p2p_not_supported = 5;

std::atomic<bool> started;
std::atomic<int> stalled_calls;

// As the real library may, it keeps a process from exiting while a call is stuck.
[[gnu::destructor]] void wait_for_calls() {
  while (stalled_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

nvml::Result copy_text(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return nvml::too_small;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return nvml::success;
}

// As the first drivers of R535 have it, in the third version of the lists.
struct LongerProcess {
  nvml::Process process;
  nvml::Wide protected_memory = 0;
};

nvml::Result copy_longer(const std::vector<nvml::Process>& list, nvml::Process* processes,
                         unsigned* count) {
  std::vector<LongerProcess> longer;
  longer.reserve(list.size());
  for (const nvml::Process& process : list) longer.push_back({process});
  return copy_list(longer, reinterpret_cast<LongerProcess*>(processes), count);
}

// An MPS client is on the list of compute processes too.
nvml::Result list_processes(const char* function, nvml::Device device,
                            const std::set<std::string>& kinds, unsigned* count,
                            nvml::Process* processes) {
  return answer(function, device, [&](const Found& found) {
    if (found.gpu.mode == "on" && geteuid() != 0) return nvml::no_permission;
    std::vector<nvml::Process> list;
    for (const Process& process : found.gpu.processes) {
      if (!kinds.contains(process.kind)) continue;
      list.push_back({static_cast<unsigned>(process.pid),
                      process.mib ? *process.mib << 20 : nvml::unknown_amount, process.instance,
                      process.instance == nvml::no_instance ? nvml::no_instance : 0});
    }
    if (found.machine.driver.starts_with("535.54.") && std::string(function).ends_with("_v3"))
      return copy_longer(list, processes, count);
    return copy_list(list, processes, count);
  });
}

nvml::Result set_bits(const Gpu& gpu, const char* item, unsigned size, unsigned long* words) {
  if (!gpu.items.contains(item)) return nvml::not_supported;
  std::fill_n(words, size, 0);
  for (const std::string& word : gpu.items.at(item)) {
    const unsigned long bit = std::stoul(word);
    if (bit / 64 < size) words[bit / 64] |= 1UL << bit % 64;
  }
  return nvml::success;
}

nvml::Result look_up(Machine& machine, Gpu& gpu, const nvml::OpaqueDevice& thing,
                     const std::function<nvml::Result(const Found&)>& give) {
  Found found{machine, gpu, nullptr, nullptr};
  for (Instance& instance : gpu.instances) {
    if (instance.serial != thing.instance) continue;
    found.instance = &instance;
    for (ComputeInstance& part : instance.parts) {
      if (part.uuid == thing.part) found.part = &part;
    }
  }
  const bool stale = (thing.instance != 0 && found.instance == nullptr) ||
                     (!thing.part.empty() && found.part == nullptr);
  return stale ? nvml::bad_argument : give(found);
}

}  // namespace

nvml::Device handle_for(const nvml::OpaqueDevice& thing) {
  // Never destroyed, since other threads call on while the process exits.
  static auto& mutex = *new std::mutex;
  static auto& handles = *new std::map<nvml::OpaqueDevice, nvml::OpaqueDevice>;
  const std::scoped_lock lock(mutex);
  return &handles.try_emplace(thing, thing).first->second;
}

nvml::Result answer(const char* function, const void* handle,
                    const std::function<nvml::Result(const Found&)>& give) {
  if (!started) return uninitialised;
  if (handle == nullptr) return nvml::bad_argument;
  const auto& thing = *static_cast<const nvml::OpaqueDevice*>(handle);
  for (bool stalled = false;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    Machine machine;
    Gpu* gpu = machine.find(thing.gpu);
    const bool stalls = gpu != nullptr && gpu->items.contains("stall");
    if (stalls != stalled) stalled_calls += stalls ? 1 : -1;
    stalled = stalls;
    if (stalls) continue;
    if (gpu == nullptr || gpu->mode == "lost") return nvml::gpu_lost;
    if (gpu->refusals.contains(function)) return gpu->refusals[function];
    return look_up(machine, *gpu, thing, give);
  }
}

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names
extern "C" {

nvml::Result nvmlInit_v2() {
  const nvml::Result result = Machine().init_error;
  started = result == nvml::success;
  return result;
}

const char* nvmlErrorString(nvml::Result result) {
  switch (result) {
    case nvml::bad_argument:
      return "Invalid Argument";
    case nvml::not_supported:
      return "Not Supported";
    case nvml::no_permission:
      return "Insufficient Permissions";
    case 9:
      return "Driver Not Loaded";
    case nvml::gpu_lost:
      return "GPU is lost";
    case 18:
      return "Driver/library version mismatch";
    case nvml::in_use:
      return "In use by another client";
    case no_room:
      return "Insufficient Resources";
    default:
      return "Unknown Error";
  }
}

nvml::Result nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return started ? copy_text(Machine().driver, buffer, size) : uninitialised;
}

nvml::Result nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(Machine().gpus.size());
  return started ? nvml::success : uninitialised;
}

nvml::Result nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml::Device* device) {
  const std::vector<Gpu> gpus = Machine().gpus;
  if (index >= gpus.size()) return nvml::bad_argument;
  return answer(__func__, handle_for({gpus[index].uuid}), [&](const Found& found) {
    *device = handle_for({found.gpu.uuid});
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetUUID(nvml::Device device, char* buffer, unsigned size) {
  return answer(__func__, device, [&](const Found& found) {
    return copy_text(found.part ? found.part->uuid : found.gpu.uuid, buffer, size);
  });
}

nvml::Result nvmlDeviceGetName(nvml::Device device, char* buffer, unsigned size) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.part == nullptr) return copy_text(found.gpu.name, buffer, size);
    const Profile& profile = found.gpu.profile_of(*found.instance);
    const unsigned compute = found.part->compute;
    const std::string part = compute == profile.compute ? "" : std::to_string(compute) + "c.";
    return copy_text(found.gpu.name + " MIG " + part + profile.name, buffer, size);
  });
}

nvml::Result nvmlDeviceGetMinorNumber(nvml::Device device, unsigned* number) {
  return answer(__func__, device, [&](const Found& found) {
    *number = found.gpu.minor;
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetMemoryInfo_v2(nvml::Device device, nvml::Memory* memory) {
  return answer(__func__, device, [&](const Found& found) {
    if (memory->version != (2U << 24 | sizeof *memory)) return wrong_version;
    memory->total = found.gpu.mib << 20;
    memory->used = 0;
    for (const Process& process : found.gpu.processes)
      memory->used += process.mib.value_or(0) << 20;
    memory->free = memory->total - std::min(memory->used, memory->total);
    return found.gpu.mib == 0 ? nvml::not_supported : nvml::success;
  });
}

nvml::Result nvmlDeviceGetP2PStatus(nvml::Device one, nvml::Device other, int kind, int* status) {
  return answer(__func__, one, [&](const Found& found) {
    Gpu* peer = found.machine.find(other->gpu);
    if (kind != nvml::p2p_by_nvlink || peer == nullptr) return nvml::bad_argument;
    if (!found.gpu.items.contains("nvlink") || !peer->items.contains("nvlink"))
      return nvml::not_supported;
    const bool joined = std::ranges::count(found.gpu.items["nvlink"], peer->uuid) > 0 ||
                        std::ranges::count(peer->items["nvlink"], found.gpu.uuid) > 0;
    *status = joined ? nvml::p2p_ok : p2p_not_supported;
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetMemoryAffinity(nvml::Device device, unsigned size, unsigned long* nodes,
                                         unsigned scope) {
  if (size == 0 || scope != nvml::affinity_by_numa_node) return nvml::bad_argument;
  return answer(__func__, device,
                [&](const Found& found) { return set_bits(found.gpu, "numa", size, nodes); });
}

nvml::Result nvmlDeviceGetCpuAffinity(nvml::Device device, unsigned size, unsigned long* cpus) {
  return answer(__func__, device,
                [&](const Found& found) { return set_bits(found.gpu, "cpus", size, cpus); });
}

nvml::Result nvmlDeviceGetComputeRunningProcesses_v3(nvml::Device device, unsigned* count,
                                                     nvml::Process* processes) {
  return list_processes(__func__, device, {"compute", "mps"}, count, processes);
}

nvml::Result nvmlDeviceGetGraphicsRunningProcesses_v3(nvml::Device device, unsigned* count,
                                                      nvml::Process* processes) {
  return list_processes(__func__, device, {"graphics"}, count, processes);
}

nvml::Result nvmlDeviceGetMPSComputeRunningProcesses_v3(nvml::Device device, unsigned* count,
                                                        nvml::Process* processes) {
  return list_processes(__func__, device, {"mps"}, count, processes);
}

nvml::Result nvmlDeviceGetComputeRunningProcesses_v2(nvml::Device device, unsigned* count,
                                                     nvml::Process* processes) {
  return list_processes(__func__, device, {"compute", "mps"}, count, processes);
}

nvml::Result nvmlDeviceGetGraphicsRunningProcesses_v2(nvml::Device device, unsigned* count,
                                                      nvml::Process* processes) {
  return list_processes(__func__, device, {"graphics"}, count, processes);
}

nvml::Result nvmlDeviceGetMPSComputeRunningProcesses_v2(nvml::Device device, unsigned* count,
                                                        nvml::Process* processes) {
  return list_processes(__func__, device, {"mps"}, count, processes);
}

nvml::Result nvmlDeviceSetMemoryLimits_v1(nvml::Device device, nvml::MemoryLimits* limits) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.machine.driver < "615") return nvml::no_such_function;
    if (geteuid() != 0) return nvml::no_permission;
    if (found.gpu.mode == "on") return nvml::not_supported;
    if (limits->soft > limits->hard) return nvml::bad_argument;
    if (access((std::string(limits->cgroup) + "/cgroup.controllers").c_str(), F_OK) != 0)
      return nvml::not_found;
    found.gpu.limits[limits->cgroup] = limits->hard >> 20;
    if (limits->soft == 0 && limits->hard == nvml::no_limit) found.gpu.limits.erase(limits->cgroup);
    found.machine.save();
    return nvml::success;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
