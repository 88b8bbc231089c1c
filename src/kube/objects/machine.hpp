#pragma once

#include <string>
#include <vector>

#include "kube/objects/pod.hpp"

namespace allot::kube {

// A Node object, as far as scheduling depends on it. A cordon is among its taints.
struct Machine {
  std::string name;
  Labels labels;
  std::vector<Taint> taints;
  Amounts allocatable;

  bool operator==(const Machine&) const = default;
};

Machine read_machine(Field object);

// Whether the taint says that the node is cordoned or has failed.
bool is_outage(const Taint& taint);

}  // namespace allot::kube
