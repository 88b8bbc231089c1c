#pragma once

#include <memory>
#include <vector>

#include "host/gpu/claims.hpp"
#include "host/gpu/gpu_thread.hpp"
#include "host/gpu/shares.hpp"

namespace allot {

// A server's hold on real GPUs, which `Equipment` and `Warden` both work through.
struct Station {
  Station(EventLoop& loop, const Site& site)
      : claims(site), last_tried(site.inventory.gpus.size()) {
    for (const GpuDevice& gpu : site.inventory.gpus) {
      threads.push_back(
          gpu.unavailable.empty()
              ? std::make_unique<GpuThread>(loop, site.settings.gpus, threads.size(), gpu.uuid)
              : nullptr);
    }
  }

  // A means that was not tried keeps what it had.
  void note_tried(std::size_t gpu, const Means& before, const Means& after) {
    if (before.no_driver_limit.empty()) last_tried[gpu].no_driver_limit = after.no_driver_limit;
    if (before.no_mps.empty()) last_tried[gpu].no_mps = after.no_mps;
  }

  Claims claims;
  std::vector<std::unique_ptr<GpuThread>> threads;  // none for a GPU that is unavailable
  std::vector<Means> last_tried;                    // why a cap failed the last time, if it did
};

}  // namespace allot
