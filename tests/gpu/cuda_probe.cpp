// Uses GPUs for scripts/test-gpu, through the driver's own API, so building it needs no CUDA
// toolkit.
//
//   cuda-probe               runs a kernel on each GPU that CUDA shows it, and prints their UUIDs
//   cuda-probe hold MIB      takes up to that much memory, prints what it got, and keeps it
//   cuda-probe speed SECONDS prints how many kernels it ran in a second
//   cuda-probe churn         runs the same kernels for ever, after printing "churning"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "os/shared_library.hpp"

namespace {

// The driver compiles these for whatever GPU it has. `squares` sets out[thread] = thread * thread,
// and `churn` reads a word, works on it for a while, and writes it back.
constexpr const char* kernels = R"(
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
.visible .entry churn(.param .u64 data) {
  .reg .pred %again;
  .reg .b32 %block, %width, %lane, %index, %word, %left;
  .reg .b64 %base, %offset, %address;
  ld.param.u64 %base, [data];
  cvta.to.global.u64 %base, %base;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %lane, %tid.x;
  mad.lo.u32 %index, %block, %width, %lane;
  mul.wide.u32 %offset, %index, 4;
  add.u64 %address, %base, %offset;
  ld.global.u32 %word, [%address];
  mov.u32 %left, 64;
ROUND:
  mad.lo.u32 %word, %word, %word, %index;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra ROUND;
  st.global.u32 [%address], %word;
  ret;
}
)";

constexpr unsigned threads = 256;
constexpr int out_of_memory = 2;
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

void enter(const Driver& cuda, int device) {
  void* context = nullptr;
  cuda.require("cuDevicePrimaryCtxRetain", &context, device);
  cuda.require("cuCtxSetCurrent", context);
}

void enter_first(const Driver& cuda) {
  int device = 0;
  cuda.require("cuInit", 0U);
  cuda.require("cuDeviceGet", &device, 0);
  enter(cuda, device);
}

void* load(const Driver& cuda, const char* name) {
  void* module = nullptr;
  void* function = nullptr;
  cuda.require("cuModuleLoadData", &module, kernels);
  cuda.require("cuModuleGetFunction", &function, module, name);
  return function;
}

void launch(const Driver& cuda, void* function, unsigned blocks, std::uint64_t buffer) {
  void* const none = nullptr;
  std::array<void*, 1> parameters{&buffer};
  cuda.require("cuLaunchKernel", function, blocks, 1U, 1U, threads, 1U, 1U, 0U, none,
               parameters.data(), none);
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void run_kernel(const Driver& cuda, int device) {
  enter(cuda, device);
  std::array<std::uint32_t, threads> squares{};
  std::uint64_t buffer = 0;
  cuda.require("cuMemAlloc_v2", &buffer, sizeof squares);
  launch(cuda, load(cuda, "squares"), 1, buffer);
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

[[noreturn]] void hold(std::size_t wanted_mib) {
  constexpr std::size_t step_mib = 256;
  const Driver cuda;
  enter_first(cuda);
  std::size_t got_mib = 0;
  for (; got_mib + step_mib <= wanted_mib; got_mib += step_mib) {
    std::uint64_t buffer = 0;
    const int error = cuda.call("cuMemAlloc_v2", &buffer, step_mib << 20);
    if (error == out_of_memory) break;
    if (error != 0) throw std::runtime_error("cuMemAlloc_v2: CUDA error " + std::to_string(error));
  }
  say(std::to_string(got_mib));
  while (true) pause();
}

// Over more memory than any GPU's cache holds. With no `seconds`, it never ends.
void churn(double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr unsigned blocks = 1U << 18;
  constexpr int batch = 16;
  const Driver cuda;
  enter_first(cuda);
  void* function = load(cuda, "churn");
  std::uint64_t buffer = 0;
  cuda.require("cuMemAlloc_v2", &buffer, std::size_t{blocks} * threads * sizeof(std::uint32_t));
  const auto run_batch = [&] {
    for (int count = 0; count < batch; ++count) launch(cuda, function, blocks, buffer);
    cuda.require("cuCtxSynchronize");
  };
  run_batch();
  if (seconds <= 0) say("churning");
  const Clock::time_point began = Clock::now();
  std::chrono::duration<double> taken{};
  long count = 0;
  for (; seconds <= 0 || taken.count() < seconds; taken = Clock::now() - began, count += batch)
    run_batch();
  say(std::to_string(static_cast<long>(static_cast<double>(count) / taken.count())));
}

void run(const std::vector<std::string>& words) {
  if (words.empty()) {
    say(probe());
  } else if (words[0] == "hold" && words.size() == 2) {
    hold(std::stoul(words[1]));
  } else if (words[0] == "speed" && words.size() == 2) {
    churn(std::stod(words[1]));
  } else if (words[0] == "churn" && words.size() == 1) {
    churn(0);
  } else {
    throw std::runtime_error("usage: cuda-probe [hold MIB | speed SECONDS | churn]");
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuda-probe: %s\n", error.what());
    return 1;
  }
}
