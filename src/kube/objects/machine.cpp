#include "kube/objects/machine.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace allot::kube {
namespace {

constexpr const char* cordon_key = "node.kubernetes.io/unschedulable";
constexpr const char* withdrawn_key = "allot.dev/withdrawn";

// Any value withdraws the node, so that one can be set by hand.
Withdrawal read_withdrawal(const std::string& text) {
  const Document fields(text);
  const Time by = fields["by"].instant();
  return {fields["actor"].text(), fields["reason"].text(), by.any() ? by : end_of_time};
}

}  // namespace

std::string withdrawal_patch(const std::optional<Withdrawal>& withdrawal) {
  Json patch;
  Json& note = patch["metadata"]["annotations"][withdrawn_key];
  if (withdrawal) {
    note = dump({{"actor", withdrawal->actor},
                 {"reason", withdrawal->reason},
                 {"by", stamp(withdrawal->by)}});
  }
  return dump(patch);
}

Machine read_machine(Field object) {
  Machine machine{object["metadata"]["name"].text(), object["metadata"]["labels"].labels(),
                  read_taints(object["spec"]["taints"]),
                  read_amounts(object["status"]["allocatable"])};
  const Taint cordon{cordon_key, "", "NoSchedule"};
  if (object["spec"]["unschedulable"].flag() && std::ranges::count(machine.taints, cordon) == 0)
    machine.taints.push_back(cordon);
  std::ranges::sort(machine.taints);
  if (const Field note = object["metadata"]["annotations"][withdrawn_key]; note.present())
    machine.withdrawal = read_withdrawal(note.text());
  return machine;
}

bool is_outage(const Taint& taint) {
  return taint.effect == "NoSchedule" &&
         (taint.key == cordon_key || taint.key == "node.kubernetes.io/not-ready" ||
          taint.key == "node.kubernetes.io/unreachable");
}

}  // namespace allot::kube
