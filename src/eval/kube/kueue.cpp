#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "eval/kube/stage.hpp"

// A team is a ClusterQueue and a parent a Cohort, below one Cohort that has the GPUs that no quota
// covers. A model is a flavor, with a Topology down to the node.
namespace allot::eval {
namespace {

constexpr const char* kueue_version = "kueue.x-k8s.io/v1beta2";
constexpr const char* kueue_keys = "kueue.x-k8s.io/";
// What Kueue's `deviceClassMappings` must call the memory of shared devices.
constexpr const char* shared_memory = "eval.allot.dev/memory";

std::set<std::string> levels_of(const Scenario& scenario) {
  std::set<std::string> labels;
  for (const JobSpec& job : scenario.jobs) labels.insert(job.within.begin(), job.within.end());
  return labels;
}

std::optional<MilliGpus> of_kind(const Scenario& scenario, const Allowance& allowance,
                                 KindId kind) {
  const std::optional<MilliGpus> named = by_model(scenario, allowance, kind);
  return named || scenario.cluster.kinds.size() > 1 ? named : allowance.gpus;
}

// Its quota less its children's. The root, which has no name, has all the hardware.
MilliGpus own_quota(const Scenario& scenario, const QueueRules& team, KindId kind) {
  MilliGpus own = of_kind(scenario, team.quota, kind).value_or(MilliGpus{});
  for (const Node& node : scenario.cluster.nodes) {
    if (team.name.empty()) own += one_gpu * std::ranges::count(node.gpus, kind, &Gpu::kind);
  }
  for (const QueueRules& child : scenario.rules.queues) {
    if (child.parent == team.name)
      own -= of_kind(scenario, child.quota, kind).value_or(MilliGpus{});
  }
  return std::max(own, MilliGpus{});
}

Json gpu_quota(const Stage& stage, const QueueRules& team, KindId kind) {
  const Scenario& scenario = stage.scenario();
  const bool shared = stage.offer != Offer::plugin;
  const auto amount = [&](MilliGpus gpus) {
    const Mib memory = memory_of(scenario.cluster.kinds[kind]);
    return shared ? fmt::format("{}Mi", memory.value * gpus.value / one_gpu.value)
                  : std::to_string(whole_gpus(gpus));
  };
  Json quota{{"name", shared ? shared_memory : gpu_resource},
             {"nominalQuota", amount(own_quota(scenario, team, kind))}};
  const MilliGpus nominal = of_kind(scenario, team.quota, kind).value_or(MilliGpus{});
  if (const std::optional<MilliGpus> limit = of_kind(scenario, team.limit, kind))
    quota["borrowingLimit"] = amount(*limit - nominal);
  if (const std::optional<MilliGpus> lend = of_kind(scenario, team.lend, kind))
    quota["lendingLimit"] = amount(std::min(*lend, nominal));
  return quota;
}

// Flavors are tried in order, which is the only way to prefer a model.
std::vector<KindId> flavor_order(const Scenario& scenario, const std::string& team) {
  std::vector<KindId> order;
  const auto add = [&](const std::vector<std::string>& models) {
    for (const KindId kind : kinds_of(scenario.cluster, models)) {
      if (std::ranges::count(order, kind) == 0) order.push_back(kind);
    }
  };
  for (const JobSpec& job : scenario.jobs) {
    if (job.queue != team) continue;
    for (const std::string& model : job.prefer_models) add({model});
  }
  add({});
  return order;
}

Json resource_groups(const Stage& stage, const QueueRules& team) {
  Json group;
  for (const KindId kind : flavor_order(stage.scenario(), team.name)) {
    Json resources = Json::array({gpu_quota(stage, team, kind)});
    group["coveredResources"] = Json::array({resources[0]["name"], "cpu", "memory"});
    resources.push_back({{"name", "cpu"}, {"nominalQuota", "1M"}});
    resources.push_back({{"name", "memory"}, {"nominalQuota", "1Pi"}});
    group["flavors"].push_back({{"name", stage.class_of(kind)}, {"resources", resources}});
  }
  return Json::array({group});
}

// Whether priority is to evict in the team's queue.
bool preempts_within(const Scenario& scenario, const std::string& team) {
  return std::ranges::any_of(scenario.jobs, [&](const JobSpec& job) {
    return job.queue == team && std::ranges::any_of(scenario.jobs, [&](const JobSpec& victim) {
             return victim.queue == team && may_evict(scenario, job, victim);
           });
  });
}

// Kueue weighs past use only among the LocalQueues of one ClusterQueue. That is also where weights
// count without preemption: ClusterQueues each admit one workload a cycle.
bool goes_by_history(const Case& played) {
  const Scenario& scenario = played.scenario;
  const auto has_amounts = [](const QueueRules& team) {
    return quota_of(team).any() || team.limit.gpus || !team.limit.models.empty();
  };
  const auto has_weight = [](const QueueRules& team) { return team.weight != QueueRules{}.weight; };
  const bool by_weight = std::ranges::any_of(scenario.rules.queues, has_weight) &&
                         std::ranges::none_of(scenario.jobs, &JobSpec::preemptible);
  return (by_weight || played.policy("half_life") != nullptr) &&
         std::ranges::none_of(scenario.rules.queues, has_amounts);
}

// A queue that borrows can preempt even its own workloads only if it may reclaim, so that is off
// only where all that it could take from others is to be left alone.
bool reclaims(const Scenario& scenario, const std::string& team) {
  const auto is_own = [&](const JobSpec& job) { return job.queue == team; };
  return std::ranges::all_of(scenario.jobs, is_own) ||
         std::ranges::any_of(scenario.jobs,
                             [&](const JobSpec& job) { return job.preemptible && !is_own(job); });
}

Json cluster_queue(const Stage& stage, const std::string& name, const QueueRules& team) {
  const Scenario& scenario = stage.scenario();
  Json queue = new_object(kueue_version, "ClusterQueue", name);
  Json& spec = queue["spec"];
  spec["namespaceSelector"]["matchLabels"][run_label] = stage.prefix;
  spec["resourceGroups"] = resource_groups(stage, team);
  spec["queueingStrategy"] = scenario.rules.hold_after.any() ? "BestEffortFIFO" : "StrictFIFO";
  spec["preemption"] = {
      {"reclaimWithinCohort", reclaims(scenario, team.name) ? "Any" : "Never"},
      {"withinClusterQueue", preempts_within(scenario, team.name) ? "LowerPriority" : "Never"}};
  return queue;
}

void make_local_queue(const Stage& stage, const QueueRules& team, const std::string& target) {
  Json queue = new_object(kueue_version, "LocalQueue", "team", stage.name_of(team.name));
  queue["spec"]["clusterQueue"] = target;
  queue["spec"]["fairSharing"]["weight"] = fmt::format("{}m", team.weight);
  stage.make(queue);
}

void make_flavors(const Stage& stage) {
  const Scenario& scenario = stage.scenario();
  Json topology = new_object(kueue_version, "Topology", stage.prefix);
  for (const std::string& label : levels_of(scenario))
    topology["spec"]["levels"].push_back({{"nodeLabel", label}});
  topology["spec"]["levels"].push_back({{"nodeLabel", hostname_label}});
  stage.make(topology);
  for (KindId kind = 0; kind < scenario.cluster.kinds.size(); ++kind) {
    Json flavor = new_object(kueue_version, "ResourceFlavor", stage.class_of(kind));
    flavor["spec"]["nodeLabels"] = {{pool_label, stage.prefix},
                                    {product_label, slug(scenario.cluster.kinds[kind].model)}};
    // Its manual warns that topology does not count DRA devices.
    if (stage.offer == Offer::plugin) flavor["spec"]["topologyName"] = stage.prefix;
    stage.make(flavor);
  }
}

void make_probe_queue(const Stage& stage) {
  stage.make(new_object(kueue_version, "ResourceFlavor", stage.prefix));
  Json queue = new_object(kueue_version, "ClusterQueue", stage.prefix);
  queue["spec"]["namespaceSelector"]["matchLabels"][run_label] = stage.prefix;
  Json& group = queue["spec"]["resourceGroups"][0];
  group["coveredResources"][0] = "cpu";
  group["flavors"][0]["name"] = stage.prefix;
  group["flavors"][0]["resources"][0] = {{"name", "cpu"}, {"nominalQuota", "1M"}};
  stage.make(queue);
  make_local_queue(stage, {}, stage.prefix);
}

void make_team(const Stage& stage, const QueueRules& team) {
  const std::string name = stage.name_of(team.name);
  const bool leaf = !team.name.empty() && is_leaf(stage.scenario(), team.name);
  Json made = leaf ? cluster_queue(stage, name, team) : new_object(kueue_version, "Cohort", name);
  if (!leaf) made["spec"]["resourceGroups"] = resource_groups(stage, team);
  if (!team.name.empty())
    made["spec"][leaf ? "cohortName" : "parentName"] = stage.name_of(team.parent);
  made["spec"]["fairSharing"]["weight"] = fmt::format("{}m", team.weight);
  stage.make(made);
}

class KueueAdapter : public Adapter {
 public:
  const char* api() const override { return "/apis/kueue.x-k8s.io/v1beta2"; }

  void check(const Case& played) const override {
    const Scenario& scenario = played.scenario;
    if (levels_of(scenario).size() > 1)
      throw Unplayable("jobs are `within` different labels, and Kueue must be told how they nest");
    if (std::ranges::any_of(scenario.cluster.nodes,
                            [](const Node& node) { return node.gpus.empty(); }))
      throw Unplayable("a node has no GPUs, and this adapter makes flavors only of GPU models");
    for (const QueueRules& team : scenario.rules.queues) {
      const bool plain =
          (team.quota.models.empty() && quota_of(team).any()) || team.limit.gpus || team.lend.gpus;
      if (plain && scenario.cluster.kinds.size() > 1)
        throw Unplayable(
            "a queue counts GPUs of several models together, and Kueue counts by flavor");
    }
  }

  void set_up(Stage& stage) override {
    const bool one_queue = goes_by_history(*stage.played);
    const std::string common = stage.prefix + ".all";
    make_flavors(stage);
    if (one_queue) {
      Json queue = cluster_queue(stage, common, {});
      queue["spec"]["admissionScope"]["admissionMode"] = "UsageBasedAdmissionFairSharing";
      stage.make(queue);
    } else {
      make_team(stage, {});
    }
    for (const QueueRules& team : teams_of(stage.scenario())) {
      if (!one_queue) make_team(stage, team);
      if (std::ranges::count(stage.scenario().jobs, team.name, &JobSpec::queue) > 0)
        make_local_queue(stage, team, one_queue ? common : stage.name_of(team.name));
    }
    make_probe_queue(stage);
  }

  void dress(Stage& stage, const JobSpec& spec, Json& job) const override {
    const std::string keys = kueue_keys;
    job["spec"]["suspend"] = true;
    job["metadata"]["labels"][keys + "queue-name"] = "team";
    if (spec.queue.empty()) return;
    job["metadata"]["labels"][keys + "priority-class"] = priority_class(stage, spec);
    Json& pod = job["spec"]["template"];
    stage.add_affinity(spec, false, pod["spec"]);
    if (!spec.within.empty())
      pod["metadata"]["annotations"][keys + "podset-required-topology"] = spec.within[0];
  }

  std::string records(const std::string& space) const override {
    return fmt::format("{}/namespaces/{}/workloads", api(), space);
  }

 private:
  // Only a priority that nothing exceeds keeps a workload from being preempted.
  static std::string priority_class(Stage& stage, const JobSpec& spec) {
    constexpr int highest = 1000;
    const bool shielded = !spec.preemptible && preempts_within(stage.scenario(), spec.queue);
    const int value = shielded ? highest : rank_of(stage.scenario(), spec);
    std::string name = stage.name_of(std::to_string(value));
    if (stage.priority_classes.insert(name).second) {
      Json made = new_object(kueue_version, "WorkloadPriorityClass", name);
      made["value"] = value;
      stage.make(made);
    }
    return name;
  }
};

}  // namespace

std::unique_ptr<Adapter> kueue_adapter() { return std::make_unique<KueueAdapter>(); }

}  // namespace allot::eval
