#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/dra/gpus.hpp"
#include "kube/dra/slice.hpp"

namespace allot::kube::dra {

// The slices of one driver and pool name. Only those of the newest generation count.
struct Pool {
  struct Local {
    std::vector<Device*> devices;
    GpuGroup gpus;
  };

  std::string key;                      // "driver/pool"
  std::map<std::string, Slice> slices;  // by name and uid

  // What `settle` derives from them.
  std::map<std::string, Local> local;  // by node
  std::vector<Device*> roaming;        // those that are not for one named node
  std::vector<Device*> devices;        // both
  bool complete = true;
  std::string repeated;  // a name that two devices have, which makes all of them unusable

  void settle();
};

}  // namespace allot::kube::dra
