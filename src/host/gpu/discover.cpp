#include <fmt/format.h>

#include <array>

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
    nvml::Device device = nullptr;
    driver.require(nvml::device_at, index, &device);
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
