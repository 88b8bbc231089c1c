#pragma once

// What the functions of the stand-in for libnvidia-ml.so.1 have in common.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "machine.hpp"

// A GPU, one of its instances or a part of that, found anew at each call.
struct allot::nvml::OpaqueDevice {
  std::string gpu;
  unsigned instance = 0;  // its serial
  std::string part;       // its UUID

  auto operator<=>(const OpaqueDevice&) const = default;
};

namespace stand_in {

inline constexpr nvml::Result uninitialised = 1;
inline constexpr nvml::Result no_room = 23;
inline constexpr nvml::Result wrong_version = 25;

struct Found {
  Machine& machine;
  Gpu& gpu;
  Instance* instance;
  ComputeInstance* part;
};

// The same thing always has the same handle.
nvml::Device handle_for(const nvml::OpaqueDevice& thing);

// Gives the answer, unless the library is not started, the handle is stale, or the GPU is lost or
// refuses `function`. It first waits for as long as the GPU stalls.
nvml::Result answer(const char* function, const void* handle,
                    const std::function<nvml::Result(const Found&)>& give);

template <class Item>
nvml::Result copy_list(const std::vector<Item>& list, Item* items, unsigned* count) {
  const bool fits = list.empty() || (items != nullptr && *count >= list.size());
  *count = static_cast<unsigned>(list.size());
  if (fits) std::ranges::copy(list, items);
  return fits ? nvml::success : nvml::too_small;
}

}  // namespace stand_in
