#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "telemetry/metered.hpp"
#include "telemetry/reading.hpp"

namespace allot::telemetry {

// Adds up use and energy until the accounts take them.
class Meter {
 public:
  // The node, the model, the user and the queue.
  using Payer = std::array<std::string, 4>;

  // `gpus` were allocated for that long, at the reading's load and power. What no job had is zero
  // GPUs.
  void add(const Payer& payer, double gpus, const Reading& reading, Millis lasted);
  std::vector<Metered> take();

 private:
  std::map<Payer, Metered> totals_;
};

}  // namespace allot::telemetry
