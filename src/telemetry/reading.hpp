#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spec/json.hpp"

namespace allot::telemetry {

// Empty if it is not known, which is never the same as zero.
using Figure = std::optional<double>;

// What was measured of a GPU, or of a job, at one time.
struct Reading {
  Figure load;  // percent
  Figure memory_used_mib;
  Figure power_watts;
  Figure power_limit_watts;
  Figure temperature_celsius;
  std::optional<std::uint64_t> clock_reasons;  // see clocks.hpp
  // Counted since the driver was loaded.
  Figure nvlink_errors;
  Figure pcie_errors;
  Figure infiniband_errors;

  // Only of a job.
  Figure disk_read_bytes_per_second;
  Figure disk_write_bytes_per_second;
  Figure cpu_pressure;  // percent of the time for which some of its processes waited
  Figure io_pressure;

  // By more than the power cap, which any busy GPU meets. False if unknown.
  bool is_throttled() const;
};

// Any of "power_cap", "thermal", "hardware_thermal", "power_brake" and "hardware".
std::vector<std::string> throttle_causes(std::uint64_t clock_reasons);

// Null, or the figure to two decimals.
Json figure_view(Figure figure);
Json gpu_reading_view(const Reading& reading);
Json job_reading_view(const Reading& reading);

}  // namespace allot::telemetry
