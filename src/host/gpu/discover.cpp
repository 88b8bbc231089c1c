#include <fmt/format.h>

#include <array>
#include <bit>
#include <climits>

#include "host/gpu/errands.hpp"
#include "host/gpu/inventory.hpp"
#include "host/gpu/mig_instances.hpp"
#include "host/gpu/nvml.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// Without persistence mode, the driver first wakes each GPU.
constexpr Millis driver_patience{120'000};
constexpr Millis gpu_patience{10'000};

std::vector<int> cpus_near(nvml::Device device) {
  constexpr std::size_t bits = sizeof(unsigned long) * CHAR_BIT;
  std::array<unsigned long, 64> words{};
  std::vector<int> cpus;
  if (!nvml::ask(nvml::cpu_affinity, device, static_cast<unsigned>(words.size()), words.data()))
    return cpus;
  for (std::size_t cpu = 0; cpu < words.size() * bits; ++cpu) {
    if ((words.at(cpu / bits) >> (cpu % bits) & 1U) != 0) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void find_what_it_tells(nvml::Device device, GpuDevice& gpu) {
  const auto answers = [](nvml::Result result) {
    return result == nvml::success || result == nvml::too_small || result == nvml::not_found;
  };
  unsigned count = 0;
  gpu.lists_processes = answers(nvml::call(nvml::compute_processes, device, &count, nullptr));
  nvml::Load load;
  gpu.tells_load = nvml::ask(nvml::load, device, &load);
  count = 0;
  gpu.tells_process_load = answers(nvml::call(nvml::process_loads, device, nullptr, &count, 0ULL));
}

void describe_mig(nvml::Device device, GpuDevice& gpu) {
  gpu.slices = list_slices(device);
  try {
    gpu.mig = read_mig_profiles(device);
    if (gpu.mig.empty()) gpu.unavailable = "it is in MIG mode, and the driver lists no profile";
  } catch (const nvml::Error& error) {
    if (error.result != nvml::no_permission) throw;
    gpu.unavailable = "it is in MIG mode, and only a server that runs as root can make MIG slices";
  }
}

// One GPU that does not answer must not hide the others.
GpuDevice describe_gpu(std::size_t index) {
  GpuDevice gpu{.model = "unknown"};
  try {
    nvml::Device device = nvml::handle_at(index);
    gpu.uuid = nvml::text(nvml::uuid, device);
    gpu.model = nvml::text(nvml::name, device);
    nvml::Memory memory;
    nvml::attempt({nvml::not_supported, nvml::no_permission}, nvml::memory, device, &memory);
    gpu.memory = {static_cast<std::int64_t>(memory.total >> 20)};
    if (unsigned minor = 0; nvml::ask(nvml::minor_number, device, &minor)) gpu.minor = minor;
    gpu.near_cpus = cpus_near(device);
    find_what_it_tells(device, gpu);
    if (in_mig_mode(device)) describe_mig(device, gpu);
  } catch (const std::runtime_error& error) {
    gpu.unavailable = error.what();
  }
  return gpu;
}

std::vector<GpuDevice> describe_gpus(std::size_t count) {
  std::vector<std::future<GpuDevice>> errands;
  errands.reserve(count);
  for (std::size_t index = 0; index < count; ++index)
    errands.push_back(start_errand([index] { return describe_gpu(index); }));
  const GpuDevice silent{.model = "unknown",
                         .unavailable = "the driver did not answer for it within " +
                                        format_duration(gpu_patience) + " when the server started"};
  std::vector<GpuDevice> gpus;
  gpus.reserve(count);
  for (const std::optional<GpuDevice>& gpu : await_all(std::move(errands), gpu_patience))
    gpus.push_back(gpu.value_or(silent));
  return gpus;
}

// Unlike a link's far end, this also holds for GPUs that are joined through a switch.
bool joined_by_nvlink(std::size_t one, std::size_t other) {
  int status = 0;
  nvml::require(nvml::p2p_status, nvml::handle_at(one), nvml::handle_at(other), nvml::p2p_by_nvlink,
                &status);
  return status == nvml::p2p_ok;
}

// Islands are numbered from 0 in the order of their first GPUs.
std::vector<int> islands_of(const std::vector<GpuDevice>& gpus) {
  std::vector islands(gpus.size(), -1);
  int count = 0;
  for (std::size_t first = 0; first < gpus.size(); ++first) {
    if (islands[first] >= 0) continue;
    islands[first] = count++;
    for (std::vector reached{first}; !reached.empty() && gpus[first].unavailable.empty();) {
      const std::size_t one = reached.back();
      reached.pop_back();
      for (std::size_t other = 0; other < gpus.size(); ++other) {
        if (islands[other] >= 0 || !gpus[other].unavailable.empty() ||
            !joined_by_nvlink(one, other))
          continue;
        islands[other] = islands[first];
        reached.push_back(other);
      }
    }
  }
  return islands;
}

std::vector<int> numa_nodes_of(const std::vector<GpuDevice>& gpus) {
  std::vector nodes(gpus.size(), 0);
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (!gpus[index].unavailable.empty()) continue;
    unsigned long nearest = 0;  // a bit for each NUMA node
    nvml::require(nvml::memory_affinity, nvml::handle_at(index), 1U, &nearest,
                  nvml::affinity_by_numa_node);
    if (nearest != 0) nodes[index] = std::countr_zero(nearest);
  }
  return nodes;
}

// Topology only guides placement, so GPUs of which the driver cannot tell count as one group.
template <class Finder>
void group(std::vector<GpuDevice>& gpus, int GpuDevice::* member, Finder find) {
  std::vector groups(gpus.size(), 0);
  try {
    groups =
        await(start_errand([gpus, find] { return find(gpus); }), gpu_patience).value_or(groups);
  } catch (const std::runtime_error&) {
    return;
  }
  for (std::size_t index = 0; index < gpus.size(); ++index) gpus[index].*member = groups[index];
}

// The driver's version, and how many GPUs it has.
std::pair<std::string, unsigned> start_driver() {
  nvml::start();
  unsigned count = 0;
  nvml::require(nvml::device_count, &count);
  return {nvml::text(nvml::driver_version), count};
}

}  // namespace

Inventory discover_gpus() {
  constexpr std::string_view advice = "To try allot without GPUs: allot serve --pretend 8xH100";
  Inventory inventory;
  try {
    const auto driver = await(start_errand(start_driver), driver_patience);
    if (!driver) throw std::runtime_error("no answer within " + format_duration(driver_patience));
    inventory.driver = driver->first;
    inventory.gpus = describe_gpus(driver->second);
    group(inventory.gpus, &GpuDevice::island, islands_of);
    group(inventory.gpus, &GpuDevice::numa, numa_nodes_of);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("no working NVIDIA driver ({}). {}", error.what(), advice));
  }
  if (inventory.gpus.empty()) {
    throw std::runtime_error(
        fmt::format("NVIDIA driver {} finds no GPU. {}", inventory.driver, advice));
  }
  return inventory;
}

}  // namespace allot
