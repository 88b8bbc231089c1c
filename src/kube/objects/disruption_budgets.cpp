#include "kube/objects/disruption_budgets.hpp"

namespace allot::kube {

void DisruptionBudgets::put(Field object) {
  const Field status = object["status"];
  const Meta meta = read_meta(object);
  const bool current =
      status["observedGeneration"].integer() >= object["metadata"]["generation"].integer();
  const std::int64_t desired = status["desiredHealthy"].integer();
  budgets_.put(meta.uid, meta.full_name(),
               {meta, read_label_selector(object["spec"]["selector"]),
                current ? status["disruptionsAllowed"].integer() : 0,
                object["spec"]["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow" ||
                    (desired > 0 && status["currentHealthy"].integer() >= desired)});
}

std::string DisruptionBudgets::charge(const std::vector<const Pod*>& pods, Charges& charges) const {
  std::string refuser;
  for (const Pod* pod : pods) {
    if (pod->phase != Pod::Phase::running || pod->meta.deleting) continue;
    int matches = 0;
    budgets_.for_each([&](const Budget& budget) {
      if (budget.meta.space != pod->meta.space || !budget.pods.matches(pod->meta.labels)) return;
      const std::string name = budget.meta.full_name();
      // The API server evicts no pod that is under two budgets.
      if (++matches > 1) refuser = name;
      if ((pod->ready || !budget.lets_unready_go) && ++charges[name] > budget.allowed)
        refuser = name;
    });
  }
  return refuser;
}

}  // namespace allot::kube
