#include "kube/driver/answers.hpp"

#include <algorithm>

#include "core/diagnosis.hpp"
#include "kube/driver/device_rules.hpp"
#include "kube/driver/sizing.hpp"
#include "spec/amount_words.hpp"
#include "spec/answer.hpp"
#include "spec/reasons.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

using Cause = Diagnosis::Cause;

GpuUnits least_gpus(const Job& job) {
  if (!job.form->variants.empty()) return job.form->gpus;
  GpuUnits gpus;  // there is no GPU for it yet
  for (std::size_t role = 0; role < job.form->fits.size(); ++role)
    gpus += in_units(job.form->needs.roles[role].gpus) * job.form->least_of(role);
  return gpus;
}

// Whether the queues bar it only because there is too little hardware: quotas shrink with that.
bool only_lacks_hardware(const State& state, const Job& job, const QueueShortfall& room) {
  if (room.kind == Bar::Kind::limit || !room.queue.empty()) return false;
  const GpuUnits after = state.shares.use(job.queue).gpus() + least_gpus(job);
  return room.floors.empty() || (after.any() && after <= state.tree()[job.queue].stated.gpus());
}

const char* reason_of(const State& state, const Job& job, const Diagnosis& diagnosis) {
  if (diagnosis.cause == Cause::victims) return reasons::eviction;
  const bool barred = diagnosis.refusal && diagnosis.refusal->queues &&
                      !only_lacks_hardware(state, job, *diagnosis.refusal->queues);
  return barred ? reasons::quota : reasons::unschedulable;
}

// The devices of its claims may be why, though the core sees only nodes that it may not use.
std::string struck_note(const State& state, const Job& job, const std::string& said) {
  for (const Shape& role : job.form->needs.roles) {
    for (const FilterId id : role.node_filters) {
      const std::string& reason = state.cluster().filters[id].reason;
      if (reason.starts_with(struck_reason) && said.find(reason) == std::string::npos)
        return "; other nodes with free GPUs do not meet " + reason;
    }
  }
  return "";
}

}  // namespace

Sight only(const std::string& space) {
  return [space](const std::string& other) { return other == space; };
}

Question question_for(const Scene& scene, const Sight& sight) {
  Question question{&scene.scheduler(), &scene.board().compiler,
                    [&scene, sight](JobId job) { return label_of(scene, job, sight); },
                    format_date_time, scene.now};
  question.ending = scene.board().state().departing;
  question.phrases.lone_node = LoneNode::cluster;
  return question;
}

std::optional<QueueId> passed_limit(const State& state, const Job& job,
                                    std::map<QueueId, Usage>& ahead) {
  std::vector<Charge> charges;
  charges.reserve(job.form->variants.size());
  for (const Variant& variant : job.form->variants)
    charges.push_back(state.charge_of(*job.form, variant, job.form->least));
  if (charges.empty())
    charges.push_back({least_gpus(job), job.form->host.cpus, job.form->host.memory});
  const QueueTree& tree = state.tree();
  const auto barrier = [&](const Charge& charge) -> std::optional<QueueId> {
    const Usage wanted = Usage{}.with(charge);
    for (QueueId queue = job.queue; queue != whole_cluster; queue = tree[queue].parent) {
      for (Dimension at = 0; at < tree.dimensions(); ++at) {
        if (wanted[at] > 0 &&
            state.shares.use(queue)[at] + ahead[queue][at] + wanted[at] > tree[queue].limit[at])
          return queue;
      }
    }
    return std::nullopt;
  };
  const auto passing =
      std::ranges::find_if(charges, [&](const Charge& one) { return !barrier(one); });
  if (passing == charges.end()) return barrier(charges[0]);
  for (QueueId queue = job.queue; queue != whole_cluster; queue = tree[queue].parent)
    ahead[queue].add(*passing, +1);
  return std::nullopt;
}

std::string limit_words(const State& state, QueueId queue) {
  const GpuUnits limit = state.tree()[queue].limit.gpus();
  return "queue " + state.tree()[queue].name + " past its limit" +
         (limit.value < unlimited / 2 ? " of " + amount_of(limit) : "") + " (it uses " +
         amount_of(state.shares.use(queue).gpus()) + ")";
}

Hindrance hindrance_of(const Scene& scene, const Gang& gang, const Sight& sight) {
  if (!gang.application) return gang.hindrance.any() ? gang.hindrance : gang.delay;
  const State& state = scene.board().state();
  const Job& job = state.job(gang.application->request.id);
  const Diagnosis diagnosis = diagnose(scene.scheduler(), job.id);
  if (diagnosis.cause == Cause::none) return {};
  Question question = question_for(scene, sight);
  // Nodes come and go, so nothing is said to be for ever.
  question.phrases.never = "it cannot run as the cluster is now: ";
  question.phrases.preemptible = "allot.dev/preemptible";
  Hindrance found{reason_of(state, job, diagnosis), reason_for(question, diagnosis, nullptr)};
  found.message += struck_note(state, job, found.message);
  if (scene.now < gang.thwarted_until && diagnosis.cause != Cause::victims) {
    const bool seen = sight(gang.thwarted_by.substr(0, gang.thwarted_by.find('/')));
    found.message += "; it would evict, but " +
                     (seen ? "the disruption budget " + gang.thwarted_by : "a disruption budget") +
                     " does not allow that";
  }
  std::map<QueueId, Usage> nobody;
  if (const std::optional<QueueId> queue = passed_limit(state, job, nobody);
      queue && found.reason == reasons::unschedulable) {
    found.reason = reasons::quota;
    found.message = "it needs " + amount_of(least_gpus(job)) + ", and would take " +
                    limit_words(state, *queue) + "; besides, " + found.message;
  }
  if (gang.application->grows || gang.application->presses) {
    found.message =
        size_words(gang) +
        (gang.application->grows ? ", and grows only into GPUs that no other job wants: "
                                 : ", and needs more for its deadline: ") +
        found.message;
  }
  return found;
}

std::string eviction_message(const Scene& scene, const Gang& gang, const Sight& sight) {
  if (!gang.career.last_eviction) return "it was evicted";
  const auto& [rule, beneficiary, at, shed] = *gang.career.last_eviction;
  const auto duration = [](std::optional<Millis> time) {
    return format_duration(time.value_or(Millis{}));
  };
  if (rule == "time_limit") return "it reached its time limit of " + duration(gang.spec.time_limit);
  if (rule == "idle_timeout")
    return "it left its GPUs idle for its idle_timeout of " + duration(gang.spec.idle_timeout);
  if (rule == "ready_timeout")
    return "it was not ready within " + duration(gang.spec.stages.ready_timeout);
  if (rule == "incomplete") return "the rest of its gang could not be bound";
  if (rule == "hours" || rule == "withdraw")
    return eviction_sentence("a node that it was on", rule);
  if (shed == 0) return eviction_sentence(label_of(scene, beneficiary, sight), rule);
  return "its gang was shrunk by " + count_of(shed, "pod") +
         (beneficiary == 0
              ? ", which it does not need"
              : " for " + label_of(scene, beneficiary, sight) + " by the rule " + rule);
}

}  // namespace allot::kube
