#pragma once

#include "host/confine/cgroup.hpp"
#include "telemetry/reading.hpp"

namespace allot {

// What a cgroup has counted up to one time.
struct Consumption {
  Millis at;  // the uptime
  telemetry::Figure bytes_read;
  telemetry::Figure bytes_written;
  telemetry::Figure cpu_stall_us;
  telemetry::Figure io_stall_us;
};

// It may wait for a process that is stuck, so it is not for the loop's thread.
Consumption consumption_of(const Cgroup& cgroup);
// The disk and pressure figures of the time between the two.
telemetry::Reading rates_between(const Consumption& before, const Consumption& after);

}  // namespace allot
