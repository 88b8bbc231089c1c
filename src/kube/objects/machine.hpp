#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/objects/pod.hpp"

namespace allot::kube {

// What the annotation allot.dev/withdrawn says.
struct Withdrawal {
  std::string actor;
  std::string reason;
  Time by = end_of_time;  // when the pods must be gone; without it, each takes its own grace

  bool operator==(const Withdrawal&) const = default;
};

// A merge patch of a node that sets it, or removes it.
std::string withdrawal_patch(const std::optional<Withdrawal>& withdrawal);

// A Node object, as far as scheduling depends on it. A cordon is among its taints.
struct Machine {
  std::string name;
  Labels labels;
  std::vector<Taint> taints;
  Amounts allocatable;
  std::optional<Withdrawal> withdrawal;

  bool operator==(const Machine&) const = default;
};

Machine read_machine(Field object);

// Whether the taint says that the node is cordoned or has failed.
bool is_outage(const Taint& taint);

}  // namespace allot::kube
