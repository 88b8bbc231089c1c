#pragma once

#include <optional>
#include <string>

namespace allot {

// What was measured over some time on one node's GPUs of one model, while one user's jobs in one
// queue had them. A shared GPU's energy is divided by its shares.
struct Metered {
  std::string node;
  std::string model;
  std::string user;  // both are empty for what no job had
  std::string queue;
  double measured_gpu_seconds = 0;  // allocated, with a known load
  double used_gpu_seconds = 0;      // those, times that load
  std::optional<double> joules;
};

}  // namespace allot
