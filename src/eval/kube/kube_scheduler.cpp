#include <algorithm>
#include <nlohmann/json.hpp>

#include "eval/commands.hpp"
#include "eval/kube/stage.hpp"
#include "os/process.hpp"

// It has no queues. A team is a namespace with ResourceQuotas, and what may evict what is said with
// priority classes: work on a team's own quota stands above borrowed work.
namespace allot::eval {
namespace {

constexpr std::int64_t quota_patience_ms = 60'000;

std::string gpu_quantity(MilliGpus gpus) { return std::to_string(whole_gpus(gpus)); }

std::string devices_of(const std::string& name) {
  return name + ".deviceclass.resource.k8s.io/devices";
}

std::string class_for(Stage& stage, const JobSpec& job) {
  constexpr int band = 1000;
  const Scenario& scenario = stage.scenario();
  const auto evicts = [&](const JobSpec& one) {
    return std::ranges::any_of(
        scenario.jobs, [&](const JobSpec& victim) { return may_evict(scenario, one, victim); });
  };
  // Only a priority that nothing exceeds keeps a pod from being preempted.
  if (!job.preemptible && std::ranges::any_of(scenario.jobs, evicts))
    return stage.priority_class(2 * band, evicts(job));
  return stage.priority_class((borrows(scenario, job) ? 0 : band) + rank_of(scenario, job),
                              evicts(job));
}

// No pod is admitted until a controller has filled in the quota's status.
void make_quota(Stage& stage, const std::string& name, const QueueRules& team, const Json& spec) {
  Json quota = new_object("v1", "ResourceQuota", name, stage.name_of(team.name));
  quota["spec"] = spec;
  stage.make(quota);
  const std::int64_t deadline = uptime_ms() + quota_patience_ms;
  while (!stage.session->get(path_of(quota))["status"]["used"].present()) {
    if (uptime_ms() > deadline) throw std::runtime_error("no controller fills in ResourceQuotas");
    pause({50});
  }
}

void make_limit(Stage& stage, const QueueRules& team) {
  const Scenario& scenario = stage.scenario();
  Json hard = Json::object();
  const std::optional<MilliGpus> ceiling = ceiling_of(scenario, team);
  if (ceiling && !has_shares(scenario)) {
    const bool plugin = stage.offer == Offer::plugin;
    hard[plugin ? "requests.nvidia.com/gpu" : devices_of(device_class)] = gpu_quantity(*ceiling);
  }
  for (KindId kind = 0; kind < scenario.cluster.kinds.size(); ++kind) {
    if (const std::optional<MilliGpus> limit = by_model(scenario, team.limit, kind))
      hard[devices_of(stage.class_of(kind))] = gpu_quantity(*limit);
  }
  if (!hard.empty()) make_quota(stage, "limit", team, {{"hard", hard}});
}

// A quota can be tied to priority classes only for pods, and not for claims.
void make_guarantee(Stage& stage, const QueueRules& team) {
  const Scenario& scenario = stage.scenario();
  const std::optional<MilliGpus> room = unborrowed_room(scenario, team);
  std::set<std::string> classes;
  for (const JobSpec& job : scenario.jobs) {
    if (job.queue == team.name && !borrows(scenario, job)) classes.insert(class_for(stage, job));
  }
  if (!room || classes.empty() || stage.offer != Offer::plugin) return;
  Json spec;
  spec["hard"]["requests.nvidia.com/gpu"] = gpu_quantity(*room);
  spec["scopeSelector"]["matchExpressions"][0] = {
      {"scopeName", "PriorityClass"}, {"operator", "In"}, {"values", classes}};
  make_quota(stage, "guarantee", team, spec);
}

class KubeSchedulerAdapter : public Adapter {
 public:
  const char* api() const override { return "/apis/resource.k8s.io/v1"; }

  // Only a device class lets a ResourceQuota tell models apart.
  Offer offer(const Case& played, Offer usual) const override {
    const auto names_models = [](const QueueRules& team) { return !team.limit.models.empty(); };
    return std::ranges::any_of(played.scenario.rules.queues, names_models) ? Offer::claims_by_model
                                                                           : usual;
  }

  void set_up(Stage& stage) override {
    for (const QueueRules& team : teams_of(stage.scenario())) {
      if (std::ranges::count(stage.scenario().jobs, team.name, &JobSpec::queue) == 0) continue;
      make_limit(stage, team);
      make_guarantee(stage, team);
    }
  }

  void dress(Stage& stage, const JobSpec& spec, Json& job) const override {
    if (spec.queue.empty()) return;
    Json& pod = job["spec"]["template"]["spec"];
    pod["priorityClassName"] = class_for(stage, spec);
    stage.add_affinity(spec, true, pod);
  }
};

}  // namespace

std::unique_ptr<Adapter> kube_scheduler_adapter() {
  return std::make_unique<KubeSchedulerAdapter>();
}

}  // namespace allot::eval
