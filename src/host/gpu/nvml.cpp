#include "host/gpu/nvml.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace allot::nvml {
namespace {

std::atomic<void*> library;
std::atomic<int> calls_underway;
std::atomic<bool> lists_by_second_version;

// Before 535.104, R535's third version of the lists of processes has longer entries than any other
// driver's, or is missing. The second version has the usual ones.
bool has_odd_process_lists(const std::string& driver) {
  constexpr std::string_view branch = "535.";
  return driver.starts_with(branch) && std::strtol(&driver[branch.size()], nullptr, 10) < 104;
}

std::string describe(Result result) {
  const auto words = reinterpret_cast<const char* (*)(Result)>(address_of(error_string.name));
  return words ? words(result) : "error " + std::to_string(result);
}

// The library's own exit handlers may wait for a call that never returns.
void leave_at_once_if_busy(int status, void* /*unused*/) {
  if (calls_underway == 0) return;
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace

Error::Error(const char* function, Result code)
    : std::runtime_error(std::string(function) + ": " + describe(code)), result(code) {}

Underway::Underway() { ++calls_underway; }
Underway::~Underway() { --calls_underway; }

void start() {
  library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  on_exit(leave_at_once_if_busy, nullptr);
  require(init);
  lists_by_second_version = has_odd_process_lists(text(driver_version));
}

void* address_of(const char* function) {
  std::string symbol = function;
  if (lists_by_second_version && symbol.ends_with("RunningProcesses_v3")) symbol.back() = '2';
  return library == nullptr ? nullptr : dlsym(library, symbol.c_str());
}

Device handle_at(std::size_t index) {
  Device device = nullptr;
  require(device_at, static_cast<unsigned>(index), &device);
  return device;
}

}  // namespace allot::nvml
