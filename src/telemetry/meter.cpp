#include "telemetry/meter.hpp"

#include <utility>

namespace allot::telemetry {

void Meter::add(const Payer& payer, double gpus, const Reading& reading, Millis lasted) {
  if (!lasted.any() || (!reading.power_watts && (!reading.load || gpus == 0))) return;
  const double seconds = lasted.real() / 1000;
  const auto [entry, added] = totals_.try_emplace(payer);
  Metered& total = entry->second;
  if (added) total = {payer[0], payer[1], payer[2], payer[3]};
  if (reading.load) {
    total.measured_gpu_seconds += gpus * seconds;
    total.used_gpu_seconds += gpus * seconds * *reading.load / 100;
  }
  if (reading.power_watts) total.joules = total.joules.value_or(0) + *reading.power_watts * seconds;
}

std::vector<Metered> Meter::take() {
  std::vector<Metered> all;
  all.reserve(totals_.size());
  for (auto& [payer, total] : std::exchange(totals_, {})) all.push_back(std::move(total));
  return all;
}

}  // namespace allot::telemetry
