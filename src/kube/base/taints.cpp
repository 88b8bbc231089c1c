#include "kube/base/taints.hpp"

#include <algorithm>

namespace allot::kube {

bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    return (toleration.effect.empty() || toleration.effect == taint.effect) &&
           (toleration.key.empty() || toleration.key == taint.key) &&
           (toleration.any_value || toleration.value == taint.value);
  });
}

std::vector<Taint> read_taints(Field list) {
  std::vector<Taint> taints;
  for (const Field taint : list.items())
    taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  return taints;
}

std::vector<Toleration> read_tolerations(Field list) {
  std::vector<Toleration> tolerations;
  for (const Field item : list.items()) {
    tolerations.push_back({item["key"].text(), item["operator"].text() == "Exists",
                           item["value"].text(), item["effect"].text()});
  }
  return tolerations;
}

}  // namespace allot::kube
