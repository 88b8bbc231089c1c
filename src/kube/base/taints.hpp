#pragma once

#include <string>
#include <vector>

#include "kube/base/field.hpp"

namespace allot::kube {

// Of a node, or of a device.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  auto operator<=>(const Taint&) const = default;
  bool bars() const { return effect == "NoSchedule" || effect == "NoExecute"; }
  // The state of GPUs that it keeps out of service.
  const char* outage() const { return key.ends_with("/unschedulable") ? "drained" : "failed"; }
  // As kubectl writes it: "key=value:NoSchedule".
  std::string words() const { return key + (value.empty() ? "" : "=" + value) + ":" + effect; }
};

struct Toleration {
  std::string key;  // empty: any
  bool any_value = false;
  std::string value;
  std::string effect;  // empty: any

  auto operator<=>(const Toleration&) const = default;
};

bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);

std::vector<Taint> read_taints(Field list);
std::vector<Toleration> read_tolerations(Field list);

}  // namespace allot::kube
