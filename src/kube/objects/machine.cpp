#include "kube/objects/machine.hpp"

#include <algorithm>

namespace allot::kube {
namespace {

constexpr const char* cordon_key = "node.kubernetes.io/unschedulable";

}  // namespace

Machine read_machine(Field object) {
  Machine machine{object["metadata"]["name"].text(), object["metadata"]["labels"].labels(),
                  read_taints(object["spec"]["taints"]),
                  read_amounts(object["status"]["allocatable"])};
  const Taint cordon{cordon_key, "", "NoSchedule"};
  if (object["spec"]["unschedulable"].flag() && std::ranges::count(machine.taints, cordon) == 0)
    machine.taints.push_back(cordon);
  std::ranges::sort(machine.taints);
  return machine;
}

bool is_outage(const Taint& taint) {
  return taint.effect == "NoSchedule" &&
         (taint.key == cordon_key || taint.key == "node.kubernetes.io/not-ready" ||
          taint.key == "node.kubernetes.io/unreachable");
}

}  // namespace allot::kube
