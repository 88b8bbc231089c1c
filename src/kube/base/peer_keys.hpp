#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace allot::kube {

// Whether a label or annotation may be one by which another scheduler is told of a job.
inline bool is_peer_key(std::string_view key) {
  constexpr auto domains = std::to_array<std::string_view>(
      {"kueue.x-k8s.io/", "kai.scheduler/", "runai/queue", "volcano.sh/", "scheduling.k8s.io/",
       "opendatahub.io/hardware-profile-", "hami.io/", "use-gpu", "nvidia.com/numa-bind"});
  constexpr auto bare = std::to_array<std::string_view>(
      {"pod-group-name", "priorityClassName", "project", "gpu-fraction", "gpu-memory",
       "gpu-fraction-num-devices", "mps", "sla-waiting-time"});
  const auto is_in_key = [&](std::string_view part) {
    return key.find(part) != std::string_view::npos;
  };
  return std::ranges::any_of(domains, is_in_key) || std::ranges::count(bare, key) > 0;
}

}  // namespace allot::kube
