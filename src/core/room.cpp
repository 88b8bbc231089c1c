#include "core/room.hpp"

#include <algorithm>

namespace allot {

MilliGpus Pool::free() const {
  MilliGpus total = one_gpu * whole;
  for (const GpuPart part : parts) total += in_thousandths(part);
  return total;
}

void Pool::add(GpuPart left) {
  if (left == one()) {
    ++whole;
  } else if (left.any()) {
    parts.insert(std::ranges::upper_bound(parts, left), left);
  }
}

void Pool::take(GpuPart left, GpuPart part, int count) {
  if (left == one()) {
    whole -= count;
  } else {
    parts.erase(std::ranges::find(parts, left));
  }
  add(left - part);  // only whole GPUs are taken several at a time, and they leave nothing
}

MilliGpus Room::free_gpus() const {
  MilliGpus total;
  for (const Pool& pool : pools) total += pool.free();
  return total;
}

}  // namespace allot
