#pragma once

#include <vector>

#include "host/gpu/warden.hpp"
#include "telemetry/metered.hpp"

namespace allot {

// A server's telemetry, and the findings that come of it.
class Observer {
 public:
  Observer(EventLoop& /*loop*/, Site& /*site*/, Jobs& /*jobs*/, Outages& /*outages*/,
           Warden& /*warden*/) {}

  // Due before each commit.
  void tend() {}
  // Whether a running job has been seen to leave all its GPUs unused for a while. False if unknown.
  bool is_idle(JobId /*job*/) const { return false; }
  // What has been measured since the last call.
  std::vector<Metered> take_metered() { return {}; }
};

}  // namespace allot
