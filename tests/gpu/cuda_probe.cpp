// Runs a small kernel on each GPU that CUDA shows this process, checks the result, and prints their
// UUIDs, joined by commas. It uses the driver's own API, so building it needs no CUDA toolkit.

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "os/shared_library.hpp"

namespace {

// out[thread] = thread * thread. The driver compiles this for whatever GPU it has.
constexpr const char* kernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 out) {
  .reg .b32 %index, %square;
  .reg .b64 %base, %offset, %address;
  ld.param.u64 %base, [out];
  cvta.to.global.u64 %base, %base;
  mov.u32 %index, %tid.x;
  mul.lo.u32 %square, %index, %index;
  mul.wide.u32 %offset, %index, 4;
  add.u64 %address, %base, %offset;
  st.global.u32 [%address], %square;
  ret;
}
)";

constexpr unsigned threads = 256;
constexpr int no_device = 100;

class Driver {
 public:
  // Each argument must have exactly the type that the function takes.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    return library_.symbol<int(Arguments...)>(name)(arguments...);
  }

  template <class... Arguments>
  void require(const char* name, Arguments... arguments) const {
    const int error = call(name, arguments...);
    if (error != 0)
      throw std::runtime_error(std::string(name) + ": CUDA error " + std::to_string(error));
  }

 private:
  allot::SharedLibrary library_{"libcuda.so.1"};
};

void run_kernel(const Driver& cuda, int device) {
  void* context = nullptr;
  void* module = nullptr;
  void* function = nullptr;
  void* const none = nullptr;
  std::array<std::uint32_t, threads> squares{};
  std::uint64_t buffer = 0;
  std::array<void*, 1> parameters{&buffer};
  cuda.require("cuDevicePrimaryCtxRetain", &context, device);
  cuda.require("cuCtxSetCurrent", context);
  cuda.require("cuModuleLoadData", &module, kernel);
  cuda.require("cuModuleGetFunction", &function, module, "squares");
  cuda.require("cuMemAlloc_v2", &buffer, sizeof squares);
  cuda.require("cuLaunchKernel", function, 1U, 1U, 1U, threads, 1U, 1U, 0U, none, parameters.data(),
               none);
  cuda.require("cuMemcpyDtoH_v2", squares.data(), buffer, sizeof squares);
  for (unsigned thread = 0; thread < threads; ++thread) {
    if (squares.at(thread) != thread * thread)
      throw std::runtime_error("the kernel's result is wrong");
  }
}

std::string uuid_of(const Driver& cuda, int device) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<unsigned char, 16> bytes{};
  cuda.require("cuDeviceGetUuid_v2", bytes.data(), device);
  std::string uuid = "GPU";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) uuid += '-';
    uuid += {digits[bytes.at(at) / 16], digits[bytes.at(at) % 16]};
  }
  return uuid;
}

std::string probe() {
  const Driver cuda;
  if (cuda.call("cuInit", 0U) == no_device) return "no GPU";
  int count = 0;
  cuda.require("cuDeviceGetCount", &count);
  std::string uuids;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    cuda.require("cuDeviceGet", &device, ordinal);
    run_kernel(cuda, device);
    uuids += (ordinal > 0 ? "," : "") + uuid_of(cuda, device);
  }
  return count > 0 ? uuids : "no GPU";
}

}  // namespace

int main() {
  try {
    std::puts(probe().c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuda-probe: %s\n", error.what());
    return 1;
  }
}
