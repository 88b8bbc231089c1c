#include "eval/kube/stage.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace allot::eval {
namespace {

constexpr const char* dra_version = "resource.k8s.io/v1";
constexpr const char* dra_driver = "gpu.eval.allot.dev";

Json list_of(Json item) { return Json::array({std::move(item)}); }

std::string mebibytes(Mib size) { return std::to_string(size.value) + "Mi"; }

// Kubernetes has no "unlimited", so that is more than any scenario asks for.
Json bare_node(const std::string& name, const std::string& pool, const HostResources& has) {
  constexpr std::int64_t plenty = 100'000'000;
  Json node = new_object("v1", "Node", name);
  node["metadata"]["labels"] = {{hostname_label, name}, {pool_label, pool}};
  node["spec"]["taints"] = list_of({{"key", pool_label}, {"effect", "NoSchedule"}});
  node["status"]["capacity"] = {{"cpu", fmt::format("{}m", std::min(has.cpus.value, plenty))},
                                {"memory", mebibytes({std::min(has.memory.value, plenty)})},
                                {"pods", "1000"}};
  node["status"]["conditions"] = list_of({{"type", "Ready"}, {"status", "True"}});
  return node;
}

Json new_class(const std::string& name, const std::string& expression) {
  Json made = new_object(dra_version, "DeviceClass", name);
  made["spec"]["selectors"][0]["cel"]["expression"] = expression;
  return made;
}

// The devices from `first` on.
void make_slice(const Stage& stage, NodeId id, std::size_t first, std::size_t count) {
  const Cluster& cluster = stage.scenario().cluster;
  const std::string node = stage.name_of(cluster.nodes[id].name);
  const bool shared = has_shares(stage.scenario());
  Json slice = new_object(dra_version, "ResourceSlice", fmt::format("{}.{}", node, first));
  slice["spec"] = {{"driver", dra_driver}, {"nodeName", node}};
  slice["spec"]["pool"] = {{"name", node},
                           {"generation", 1},
                           {"resourceSliceCount", cluster.nodes[id].gpus.size() / count}};
  for (std::size_t gpu = first; gpu < first + count; ++gpu) {
    Json& device = slice["spec"]["devices"][gpu - first];
    device["name"] = fmt::format("gpu-{}", gpu);
    device["attributes"]["productName"]["string"] = slug(cluster.kind_of(id, gpu).model);
    device["capacity"]["memory"]["value"] = mebibytes(memory_of(cluster.kind_of(id, gpu)));
    if (shared) device["allowMultipleAllocations"] = true;
  }
  stage.make(slice);
  if (!shared) return;
  // Where its gate is off, the API server drops the field without a word.
  const kube::Document stored = stage.session->get(path_of(slice));
  if (!stored["spec"]["devices"].items().at(0)["allowMultipleAllocations"].flag())
    throw std::runtime_error("shares of a GPU need the feature gate DRAConsumableCapacity");
}

Json products(const Cluster& cluster, const std::vector<std::string>& models) {
  Json values = Json::array();
  for (const KindId kind : kinds_of(cluster, models))
    values.push_back(slug(cluster.kinds[kind].model));
  if (values.empty()) values.push_back("none");
  Json term;
  term["matchExpressions"] =
      list_of({{"key", product_label}, {"operator", "In"}, {"values", values}});
  return term;
}

Json claim_template(const Stage& stage, const JobSpec& spec) {
  const Cluster& cluster = stage.scenario().cluster;
  const std::vector<KindId> kinds = kinds_of(cluster, spec.models);
  const bool by_model = stage.offer == Offer::claims_by_model && kinds.size() == 1;
  Json wanted{{"deviceClassName", by_model ? stage.class_of(kinds[0]) : device_class},
              {"count", is_share(spec) ? 1 : whole_gpus(spec.gpus)}};
  if (is_share(spec)) {
    wanted["capacity"]["requests"]["memory"] =
        mebibytes(share_memory(spec, memory_of(cluster.kinds[0])));
  }
  Json made =
      new_object(dra_version, "ResourceClaimTemplate", spec.name, stage.name_of(spec.queue));
  made["spec"]["spec"]["devices"]["requests"] = list_of({{"name", "gpu"}, {"exactly", wanted}});
  return made;
}

Json pod_spec(const Stage& stage, const JobSpec& spec) {
  Json pod{{"restartPolicy", "Never"},
           {"automountServiceAccountToken", false},
           {"nodeSelector", spec.selector},
           {"tolerations", list_of({{"key", pool_label}, {"operator", "Exists"}})}};
  pod["nodeSelector"][pool_label] = spec.queue.empty() ? "probe" : stage.prefix;
  Json resources{{"limits", Json::object()}};
  if (spec.cpus.any()) resources["limits"]["cpu"] = fmt::format("{}m", spec.cpus.value);
  if (spec.memory.any()) resources["limits"]["memory"] = mebibytes(spec.memory);
  if (stage.offer != Offer::plugin && (spec.gpus.any() || is_share(spec))) {
    stage.make(claim_template(stage, spec));
    pod["resourceClaims"] = list_of({{"name", "gpu"}, {"resourceClaimTemplateName", spec.name}});
    resources["claims"] = list_of({{"name", "gpu"}});
  } else if (spec.gpus.any() && !is_share(spec)) {
    resources["limits"][gpu_resource] = std::to_string(whole_gpus(spec.gpus));
  }
  pod["containers"] = list_of({{"name", "main"}, {"image", "never-run"}, {"resources", resources}});
  return pod;
}

}  // namespace

std::string Stage::name_of(const std::string& own) const {
  return own.empty() ? prefix : prefix + "-" + own;
}

void Stage::make(Json object) const { session->make(std::move(object), prefix); }

std::string Stage::class_of(KindId kind) const { return name_of(std::to_string(kind)); }

Json Stage::probe_node() const { return bare_node(prefix, "probe", unlimited_host()); }

Json Stage::node(NodeId id) const {
  const Node& own = scenario().cluster.nodes[id];
  Json made = bare_node(name_of(own.name), prefix, own.capacity);
  Json& labels = made["metadata"]["labels"];
  labels.update(Json(own.labels));
  if (own.gpus.empty()) return made;
  const GpuKind& kind = scenario().cluster.kind_of(id, 0);
  labels[product_label] = slug(kind.model);
  labels["nvidia.com/gpu.memory"] = std::to_string(memory_of(kind).value);
  if (offer == Offer::plugin)
    made["status"]["capacity"][gpu_resource] = std::to_string(own.gpus.size());
  return made;
}

void Stage::make_devices() const {
  const Cluster& cluster = scenario().cluster;
  const std::string ours = fmt::format("device.driver == '{}'", dra_driver);
  make(new_class(device_class, ours));
  for (KindId kind = 0; offer == Offer::claims_by_model && kind < cluster.kinds.size(); ++kind) {
    make(new_class(class_of(kind), fmt::format("{} && device.attributes['{}'].productName == '{}'",
                                               ours, dra_driver, slug(cluster.kinds[kind].model))));
  }
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    // kube-scheduler 1.34 confuses the shareable devices of one slice, but it can panic on a claim
    // for more devices than a slice has.
    const std::size_t gpus = cluster.nodes[id].gpus.size();
    const std::size_t count = has_shares(scenario()) ? 1 : gpus;
    for (std::size_t first = 0; first < gpus; first += count) make_slice(*this, id, first, count);
  }
}

Json Stage::job(const JobSpec& spec) const {
  Json made = new_object("batch/v1", "Job", spec.name, name_of(spec.queue));
  Json& own = made["spec"];
  own = {{"completionMode", "Indexed"},
         {"completions", spec.replicas},
         {"parallelism", spec.replicas},
         {"backoffLimit", 1'000'000}};
  own["podFailurePolicy"]["rules"] =
      list_of({{"action", "Ignore"}, {"onPodConditions", list_of({{"type", "DisruptionTarget"}})}});
  own["template"]["metadata"]["labels"] = {{run_label, prefix}, {job_label, spec.name}};
  own["template"]["spec"] = pod_spec(*this, spec);
  return made;
}

void Stage::add_affinity(const JobSpec& spec, bool within, Json& pod) const {
  constexpr const char* required = "requiredDuringSchedulingIgnoredDuringExecution";
  const Cluster& cluster = scenario().cluster;
  if (!spec.models.empty()) {
    pod["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"] =
        list_of(products(cluster, spec.models));
  }
  for (int weight = 100; const std::string& model : spec.prefer_models) {
    pod["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"].push_back(
        {{"weight", weight}, {"preference", products(cluster, {model})}});
    weight = std::max(weight / 2, 1);
  }
  if (!within || spec.within.empty()) return;
  Json term{{"topologyKey", spec.within[0]}};
  term["labelSelector"]["matchLabels"][job_label] = spec.name;
  pod["affinity"]["podAffinity"][required] = list_of(term);
}

std::string Stage::priority_class(int value, bool preempts) {
  std::string name = name_of(fmt::format("{}{}", value, preempts ? "-preempts" : ""));
  if (priority_classes.insert(name).second) {
    Json made = new_object("scheduling.k8s.io/v1", "PriorityClass", name);
    made["value"] = value;
    made["preemptionPolicy"] = preempts ? "PreemptLowerPriority" : "Never";
    make(made);
  }
  return name;
}

}  // namespace allot::eval
