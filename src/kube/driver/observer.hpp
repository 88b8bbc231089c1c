#pragma once

#include <vector>

#include "kube/driver/evicter.hpp"
#include "kube/driver/scene.hpp"
#include "telemetry/metered.hpp"

namespace allot::kube {

// A cluster's telemetry, and the findings that come of it.
class Observer {
 public:
  Observer(EventLoop& /*loop*/, Scene& /*scene*/, Evicter& /*evicter*/) {}

  // Due in each pass while the table is good. Returns when it is next due.
  std::optional<Time> tend() { return {}; }
  // Whether a running gang has been seen to leave all its GPUs unused for a while. False if
  // unknown.
  bool is_idle(JobId /*gang*/) const { return false; }
  // What has been measured since the last call.
  std::vector<Metered> take_metered() { return {}; }
};

}  // namespace allot::kube
