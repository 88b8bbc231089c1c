#pragma once

#include "spec/job.hpp"

namespace allot {

// A configuration's `telemetry` and `findings`.
struct Monitoring {};

Monitoring read_monitoring(const Value& document, Driver driver);

}  // namespace allot
