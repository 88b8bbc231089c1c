#pragma once

#include <array>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "host/gpu/nvml_api.hpp"

// Calls into NVIDIA's library. Any of them may stall for ever, so none is for the loop's thread.

namespace allot::nvml {

struct Error : std::runtime_error {
  Error(const char* function, Result code);
  bool lost() const { return result == gpu_lost || result == reset_needed; }

  Result result;
};

// Loads the library and starts it, for the rest of the process's life. Throws std::runtime_error.
void start();
// Null if this driver lacks it.
void* address_of(const char* function);

// Marks a call as under way, so that the process does not wait for it when it exits.
struct Underway {
  Underway();
  Underway(const Underway&) = delete;
  Underway& operator=(const Underway&) = delete;
  ~Underway();
};

template <class Signature, class... Arguments>
Result call(Function<Signature> function, Arguments... arguments) {
  const Underway underway;
  auto* address = reinterpret_cast<Signature*>(address_of(function.name));
  return address ? address(arguments...) : no_such_function;
}

// Throws Error unless the result is success or `tolerated`. Returns whether it succeeded.
template <class Signature, class... Arguments>
bool attempt(std::initializer_list<Result> tolerated, Function<Signature> function,
             Arguments... arguments) {
  const Result result = call(function, arguments...);
  if (result == success) return true;
  for (const Result harmless : tolerated) {
    if (result == harmless) return false;
  }
  throw Error(function.name, result);
}

template <class Signature, class... Arguments>
void require(Function<Signature> function, Arguments... arguments) {
  attempt({}, function, arguments...);
}

// For what only some GPUs, drivers and users can be told. Throws only if the GPU is lost.
template <class Signature, class... Arguments>
bool ask(Function<Signature> function, Arguments... arguments) {
  const Result result = call(function, arguments...);
  if (result == gpu_lost || result == reset_needed) throw Error(function.name, result);
  return result == success;
}

template <class Signature, class... Arguments>
std::string text(Function<Signature> function, Arguments... arguments) {
  std::array<char, text_size + 1> buffer{};
  require(function, arguments..., buffer.data(), text_size);
  return buffer.data();
}

Device handle_at(std::size_t index);

}  // namespace allot::nvml
