#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "eval/kube/stage.hpp"

// For the `proportion` plugin, by which a queue deserves GPUs in proportion to its weight. Quotas
// therefore become weights. Each Job gets a PodGroup, so that only Volcano's scheduler is needed.
namespace allot::eval {
namespace {

constexpr const char* volcano_version = "scheduling.volcano.sh/v1beta1";
constexpr const char* volcano_memory = "volcano.sh/gpu-memory";

Json gpus_as_resources(MilliGpus gpus) {
  return {{gpu_resource, std::to_string(whole_gpus(gpus))}};
}

// `sla` puts a job before those that have none, so giving one to all would help nobody.
bool is_largest(const Scenario& scenario, const JobSpec& job) {
  return std::ranges::none_of(scenario.jobs, [&](const JobSpec& other) {
    return other.gpus * other.replicas > job.gpus * job.replicas;
  });
}

class VolcanoAdapter : public Adapter {
 public:
  const char* api() const override { return "/apis/scheduling.volcano.sh/v1beta1"; }

  void check(const Case& played) const override {
    if (has_shares(played.scenario) && !std::ranges::all_of(played.scenario.jobs, is_share))
      throw Unplayable("it mixes shares and whole GPUs, which Volcano offers by different plugins");
  }

  Offer offer(const Case& /*played*/, Offer /*usual*/) const override { return Offer::plugin; }

  // As Volcano's own device plugin offers GPUs for sharing.
  void dress_node(const Stage& stage, NodeId id, Json& node) const override {
    const Cluster& cluster = stage.scenario().cluster;
    if (!has_shares(stage.scenario())) return;
    const auto gpus = std::ssize(cluster.nodes[id].gpus);
    Json& capacity = node["status"]["capacity"];
    capacity.erase(gpu_resource);
    capacity["volcano.sh/gpu-number"] = std::to_string(gpus);
    capacity[volcano_memory] = std::to_string(memory_of(cluster.kinds[0]).value * gpus);
  }

  void set_up(Stage& stage) override {
    std::vector<QueueRules> teams = teams_of(stage.scenario());
    const bool quotas = unborrowed_room(stage.scenario(), {}).has_value();
    teams.emplace_back();
    for (const QueueRules& team : teams) {
      Json queue = new_object(volcano_version, "Queue", stage.name_of(team.name));
      Json& spec = queue["spec"];
      spec["weight"] = std::max<std::int64_t>(quotas ? quota_of(team).value : team.weight, 1);
      spec["reclaimable"] = true;
      if (team.limit.gpus) spec["capability"] = gpus_as_resources(*team.limit.gpus);
      if (team.lend.gpus && *team.lend.gpus < quota_of(team))
        spec["guarantee"]["resource"] = gpus_as_resources(quota_of(team) - *team.lend.gpus);
      stage.make(queue);
    }
  }

  void dress(Stage& stage, const JobSpec& spec, Json& job) const override {
    const Scenario& scenario = stage.scenario();
    const std::string space = stage.name_of(spec.queue);
    const std::string priority = stage.priority_class(rank_of(scenario, spec), true);
    Json group = new_object(volcano_version, "PodGroup", spec.name, space);
    group["spec"] = {
        {"minMember", spec.replicas}, {"queue", space}, {"priorityClassName", priority}};
    if (!scenario.rules.hold_after.any() && is_largest(scenario, spec))
      group["metadata"]["annotations"]["sla-waiting-time"] = "1s";
    // As Volcano's controller does. It lets `sla` keep room for a job, but would also keep one that
    // is to evict others from being considered.
    if (spec.gpus >= one_gpu && !is_share(spec) &&
        std::ranges::none_of(scenario.jobs, &JobSpec::preemptible))
      group["spec"]["minResources"] = gpus_as_resources(spec.gpus * spec.replicas);
    stage.make(group);

    Json& pod = job["spec"]["template"];
    pod["metadata"]["annotations"] = {
        {"scheduling.k8s.io/group-name", spec.name},
        {"volcano.sh/preemptable", spec.preemptible ? "true" : "false"}};
    pod["spec"]["schedulerName"] = "volcano";
    pod["spec"]["priorityClassName"] = priority;
    stage.add_affinity(spec, true, pod["spec"]);
    if (is_share(spec)) {
      pod["spec"]["containers"][0]["resources"]["limits"][volcano_memory] =
          std::to_string(share_memory(spec, memory_of(scenario.cluster.kinds[0])).value);
    }
  }

  std::string records(const std::string& space) const override {
    return fmt::format("{}/namespaces/{}/podgroups", api(), space);
  }
};

}  // namespace

std::unique_ptr<Adapter> volcano_adapter() { return std::make_unique<VolcanoAdapter>(); }

}  // namespace allot::eval
