#include "telemetry/reading.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "telemetry/clocks.hpp"

namespace allot::telemetry {
namespace {

constexpr auto causes = std::to_array<std::pair<std::uint64_t, const char*>>({
    {clocks::power_cap, "power_cap"},
    {clocks::software_thermal, "thermal"},
    {clocks::hardware_thermal, "hardware_thermal"},
    {clocks::power_brake, "power_brake"},
    {clocks::hardware_slowdown, "hardware"},
});

}  // namespace

bool Reading::is_throttled() const {
  return (clock_reasons.value_or(0) & (clocks::slowed_down | clocks::software_thermal)) != 0;
}

std::vector<std::string> throttle_causes(std::uint64_t clock_reasons) {
  std::vector<std::string> names;
  for (const auto& [bit, name] : causes) {
    if ((clock_reasons & bit) != 0) names.emplace_back(name);
  }
  return names;
}

Json figure_view(Figure figure) {
  constexpr double exact_up_to = 1e15;
  if (!figure || !std::isfinite(*figure)) return nullptr;
  const double rounded = std::round(*figure * 100) / 100;
  if (rounded != std::floor(rounded) || std::abs(rounded) > exact_up_to) return rounded;
  return static_cast<std::int64_t>(rounded);
}

Json gpu_reading_view(const Reading& reading) {
  return {
      {"load", figure_view(reading.load)},
      {"memory_used_mib", figure_view(reading.memory_used_mib)},
      {"power_watts", figure_view(reading.power_watts)},
      {"power_limit_watts", figure_view(reading.power_limit_watts)},
      {"temperature_celsius", figure_view(reading.temperature_celsius)},
      {"throttled", reading.clock_reasons ? Json(throttle_causes(*reading.clock_reasons)) : Json()},
      {"nvlink_errors", figure_view(reading.nvlink_errors)},
      {"pcie_errors", figure_view(reading.pcie_errors)},
      {"infiniband_errors", figure_view(reading.infiniband_errors)}};
}

Json job_reading_view(const Reading& reading) {
  Json view = gpu_reading_view(reading);
  view.update({{"disk_read_bytes_per_second", figure_view(reading.disk_read_bytes_per_second)},
               {"disk_write_bytes_per_second", figure_view(reading.disk_write_bytes_per_second)},
               {"cpu_pressure", figure_view(reading.cpu_pressure)},
               {"io_pressure", figure_view(reading.io_pressure)}});
  return view;
}

}  // namespace allot::telemetry
