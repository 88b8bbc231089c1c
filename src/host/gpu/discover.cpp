#include <fmt/format.h>

#include <array>
#include <bit>

#include "host/gpu/inventory.hpp"
#include "host/gpu/nvml_api.hpp"
#include "os/shared_library.hpp"

namespace allot {
namespace {

class Nvml {
 public:
  Nvml() : library_("libnvidia-ml.so.1") { require(nvml::init); }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { shutdown_(); }

  template <class Signature, class... Arguments>
  auto call(nvml::Function<Signature> function, Arguments... arguments) const {
    return library_.symbol<Signature>(function.name)(arguments...);
  }

  // Calls, and throws unless the result is success or `tolerated`. Returns whether it succeeded.
  template <class Signature, class... Arguments>
  bool attempt(std::initializer_list<nvml::Result> tolerated, nvml::Function<Signature> function,
               Arguments... arguments) const {
    const nvml::Result result = call(function, arguments...);
    if (result == nvml::success) return true;
    for (const nvml::Result harmless : tolerated) {
      if (result == harmless) return false;
    }
    throw std::runtime_error(
        fmt::format("{}: {}", function.name, call(nvml::error_string, result)));
  }

  template <class Signature, class... Arguments>
  void require(nvml::Function<Signature> function, Arguments... arguments) const {
    attempt({}, function, arguments...);
  }

  template <class Signature, class... Arguments>
  std::string text(nvml::Function<Signature> function, Arguments... arguments) const {
    std::array<char, nvml::text_size + 1> buffer{};
    require(function, arguments..., buffer.data(), nvml::text_size);
    return buffer.data();
  }

 private:
  SharedLibrary library_;
  nvml::Result (*shutdown_)() = library_.symbol<nvml::Result()>(nvml::shutdown.name);
};

nvml::Device handle_of(const Nvml& driver, std::size_t index) {
  nvml::Device device = nullptr;
  driver.require(nvml::device_at, static_cast<unsigned>(index), &device);
  return device;
}

std::vector<MigSlice> slices_of(const Nvml& driver, nvml::Device device) {
  unsigned slots = 0;
  driver.require(nvml::mig_slots, device, &slots);
  std::vector<MigSlice> slices;
  for (unsigned slot = 0; slot < slots; ++slot) {
    nvml::Device slice = nullptr;
    if (!driver.attempt({nvml::not_found}, nvml::mig_device_at, device, slot, &slice)) continue;
    const std::string name = driver.text(nvml::name, slice);  // "NVIDIA H200 MIG 2g.35gb"
    slices.push_back({driver.text(nvml::uuid, slice), name.substr(name.rfind(' ') + 1)});
  }
  return slices;
}

// One GPU that does not answer must not hide the others.
GpuDevice describe_gpu(const Nvml& driver, unsigned index) {
  GpuDevice gpu{.model = "unknown"};
  try {
    nvml::Device device = handle_of(driver, index);
    gpu.uuid = driver.text(nvml::uuid, device);
    gpu.model = driver.text(nvml::name, device);
    nvml::Memory memory;
    driver.attempt({nvml::not_supported, nvml::no_permission}, nvml::memory, device, &memory);
    gpu.memory = {static_cast<std::int64_t>(memory.total >> 20)};
    unsigned mode = 0;
    unsigned pending = 0;
    if (driver.attempt({nvml::not_supported}, nvml::mig_mode, device, &mode, &pending) &&
        mode == nvml::mig_enabled) {
      gpu.slices = slices_of(driver, device);
      gpu.unavailable = "it is in MIG mode, and this version of allot does not give out MIG slices";
    }
  } catch (const std::runtime_error& error) {
    gpu.unavailable = error.what();
  }
  return gpu;
}

// Unlike a link's far end, this also holds for GPUs that are joined through a switch.
bool joined_by_nvlink(const Nvml& driver, std::size_t one, std::size_t other) {
  int status = 0;
  driver.require(nvml::p2p_status, handle_of(driver, one), handle_of(driver, other),
                 nvml::p2p_by_nvlink, &status);
  return status == nvml::p2p_ok;
}

// Islands are numbered from 0 in the order of their first GPUs.
std::vector<int> islands_of(const Nvml& driver, const std::vector<GpuDevice>& gpus) {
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
            !joined_by_nvlink(driver, one, other))
          continue;
        islands[other] = islands[first];
        reached.push_back(other);
      }
    }
  }
  return islands;
}

std::vector<int> numa_nodes_of(const Nvml& driver, const std::vector<GpuDevice>& gpus) {
  std::vector nodes(gpus.size(), 0);
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (!gpus[index].unavailable.empty()) continue;
    unsigned long nearest = 0;  // a bit for each NUMA node
    driver.require(nvml::memory_affinity, handle_of(driver, index), 1U, &nearest,
                   nvml::affinity_by_numa_node);
    if (nearest != 0) nodes[index] = std::countr_zero(nearest);
  }
  return nodes;
}

// Topology only guides placement, so GPUs of which the driver cannot tell count as one group.
template <class Finder>
void group(const Nvml& driver, std::vector<GpuDevice>& gpus, int GpuDevice::* member, Finder find) {
  std::vector<int> groups;
  try {
    groups = find(driver, gpus);
  } catch (const std::runtime_error&) {
    groups.assign(gpus.size(), 0);
  }
  for (std::size_t index = 0; index < gpus.size(); ++index) gpus[index].*member = groups[index];
}

}  // namespace

Inventory discover_gpus() {
  constexpr std::string_view advice = "To try allot without GPUs: allot serve --pretend 8xH100";
  Inventory inventory;
  try {
    const Nvml driver;
    inventory.driver = driver.text(nvml::driver_version);
    unsigned count = 0;
    driver.require(nvml::device_count, &count);
    for (unsigned index = 0; index < count; ++index)
      inventory.gpus.push_back(describe_gpu(driver, index));
    group(driver, inventory.gpus, &GpuDevice::island, islands_of);
    group(driver, inventory.gpus, &GpuDevice::numa, numa_nodes_of);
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
