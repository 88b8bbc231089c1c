#include "kube/objects/pod.hpp"

#include <algorithm>
#include <array>

namespace allot::kube {
namespace {

int small_integer(Field field, int otherwise = 0) {
  return static_cast<int>(field.integer(otherwise));
}

void add_ports(Field container, Pod& pod) {
  for (const Field port : container["ports"].items()) {
    if (port["hostPort"].integer() <= 0) continue;
    const std::string& address = port["hostIP"].text();
    pod.ports.push_back(
        {address == "0.0.0.0" ? "" : address,
         std::to_string(port["hostPort"].integer()) + "/" + port["protocol"].text()});
  }
}

Whereabouts read_whereabouts(Field spec) {
  const Field affinity = spec["affinity"]["nodeAffinity"];
  Whereabouts where{spec["nodeSelector"].labels(),
                    read_node_selector(affinity["requiredDuringSchedulingIgnoredDuringExecution"]),
                    read_tolerations(spec["tolerations"])};
  for (const Field wish : affinity["preferredDuringSchedulingIgnoredDuringExecution"].items())
    where.preferences.emplace_back(small_integer(wish["weight"]),
                                   read_node_term(wish["preference"]));
  return where;
}

// The API server has merged `matchLabelKeys` into the selector.
Relation read_affinity_term(Relation::Kind kind, Field term, const Meta& pod) {
  PodSet pods{read_label_selector(term["labelSelector"]), term["namespaces"].texts(),
              read_label_selector(term["namespaceSelector"])};
  if (pods.spaces.empty() && pods.space_labels.absent) pods.spaces = {pod.space};
  return {kind, std::move(pods), term["topologyKey"].text()};
}

void add_affinities(Relation::Kind kind, Field affinity, Pod& pod) {
  for (const Field term : affinity["requiredDuringSchedulingIgnoredDuringExecution"].items())
    pod.relations.push_back(read_affinity_term(kind, term, pod.meta));
  for (const Field wish : affinity["preferredDuringSchedulingIgnoredDuringExecution"].items()) {
    pod.relations.push_back(read_affinity_term(kind, wish["podAffinityTerm"], pod.meta));
    pod.relations.back().weight = small_integer(wish["weight"], 1);
  }
}

Relation read_spread(Field spread, const Meta& pod) {
  constexpr int usual_weight = 100;
  PodSet pods{read_label_selector(spread["labelSelector"]), {pod.space}};
  for (const std::string& key : spread["matchLabelKeys"].texts()) {
    const Requirement same{key, "In", {value_of(pod.labels, key)}};
    if (pod.labels.contains(key) && std::ranges::count(pods.labels.requirements, same) == 0)
      pods.labels.requirements.push_back(same);
  }
  return {.kind = Relation::Kind::spread,
          .pods = std::move(pods),
          .key = spread["topologyKey"].text(),
          .weight = spread["whenUnsatisfiable"].text() == "ScheduleAnyway" ? usual_weight : 0,
          .max_skew = small_integer(spread["maxSkew"]),
          .min_domains = small_integer(spread["minDomains"], 1),
          .honours_affinity = spread["nodeAffinityPolicy"].text() != "Ignore",
          .honours_taints = spread["nodeTaintsPolicy"].text() == "Honor"};
}

void add_volume(Field volume, Pod& pod) {
  if (const Field claim = volume["persistentVolumeClaim"]; claim.present())
    pod.volume_claims.push_back(claim["claimName"].text());
  if (volume["ephemeral"].present()) {
    pod.volume_claims.push_back(pod.meta.name + "-" + volume["name"].text());
    pod.made_volume_claims.push_back(pod.volume_claims.back());
  }
  // Two pods that mount one of these can conflict on a node.
  for (const char* kind : {"gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd"}) {
    if (volume[kind].present()) pod.unsupported = std::string("an inline ") + kind + " volume";
  }
}

void add_claim(Field claim, Field statuses, Pod& pod) {
  std::string name = claim["resourceClaimName"].text();
  for (const Field status : statuses.items()) {
    if (!name.empty() || status["name"].text() != claim["name"].text()) continue;
    name = status["resourceClaimName"].text();
    if (name.empty()) return;  // it was found to need none
  }
  if (name.empty() || std::ranges::count(pod.claims, name) == 0) pod.claims.push_back(name);
}

void read_status(Field status, Pod& pod) {
  const std::string& phase = status["phase"].text();
  if (phase == "Running") pod.phase = Pod::Phase::running;
  if (phase == "Succeeded") pod.phase = Pod::Phase::succeeded;
  if (phase == "Failed") pod.phase = Pod::Phase::failed;
  pod.address = status["podIP"].text();
  pod.nominated_node = status["nominatedNodeName"].text();
  pod.status_reason = status["reason"].text();
  pod.bound_at = pod.meta.created;
  for (const Field condition : status["conditions"].items()) {
    const bool holds = condition["status"].text() == "True";
    if (condition["type"].text() == "Ready") pod.ready = holds;
    if (condition["type"].text() == promise_condition)
      pod.promise = {condition["reason"].text(), condition["message"].text()};
    if (condition["type"].text() != "PodScheduled") continue;
    if (holds) {
      pod.bound_at = std::max(pod.bound_at, condition["lastTransitionTime"].instant());
    } else {
      pod.refusal = {condition["reason"].text(), condition["message"].text()};
    }
  }
  for (const Field container : status["containerStatuses"].items()) {
    const Field code = container["state"]["terminated"]["exitCode"];
    if (code.present() && pod.exit_code.value_or(0) == 0) pod.exit_code = small_integer(code);
  }
}

}  // namespace

std::string Relation::words() const {
  const std::string selector = pods.labels.words();
  if (kind == Kind::spread)
    return "topology spread of " + selector + " over " + key + " with maxSkew " +
           std::to_string(max_skew);
  return (kind == Kind::near ? "pod affinity to " : "pod anti-affinity to ") + selector + " by " +
         key;
}

bool Pod::wants_gpus() const {
  return !claims.empty() || std::ranges::any_of(size, [](const auto& amount) {
    return is_gpu_resource(amount.first) || sevenths_of(amount.first) > 0;
  });
}

bool Pod::is_head() const {
  const auto has_role = [&](const char* key) {
    const std::string& role = value_of(meta.labels, key);
    return role == "head" || role == "master" || role == "launcher";
  };
  return std::ranges::any_of(std::array{"ray.io/node-type", "training.kubeflow.org/job-role",
                                        "training.kubeflow.org/replica-type"},
                             has_role);
}

Pod read_pod(Field object) {
  constexpr std::int64_t longest_grace = std::int64_t{1} << 32;
  const Field spec = object["spec"];
  Pod pod{
      .meta = read_meta(object),
      .scheduler = spec["schedulerName"].text(),
      .node = spec["nodeName"].text(),
      .size = pod_size(object),
      .where = read_whereabouts(spec),
      .priority_class = spec["priorityClassName"].text(),
      .priority = small_integer(spec["priority"]),
      .preempts = spec["preemptionPolicy"].text() != "Never",
      .grace = {1000 * std::min(spec["terminationGracePeriodSeconds"].integer(), longest_grace)}};
  for (const Field container : spec["containers"].items()) add_ports(container, pod);
  for (const Field container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() == "Always") add_ports(container, pod);
  }
  add_affinities(Relation::Kind::near, spec["affinity"]["podAffinity"], pod);
  add_affinities(Relation::Kind::apart, spec["affinity"]["podAntiAffinity"], pod);
  for (const Field spread : spec["topologySpreadConstraints"].items())
    pod.relations.push_back(read_spread(spread, pod.meta));
  for (const Field volume : spec["volumes"].items()) add_volume(volume, pod);
  for (const Field claim : spec["resourceClaims"].items())
    add_claim(claim, object["status"]["resourceClaimStatuses"], pod);
  for (const Field gate : spec["schedulingGates"].items()) pod.gates.push_back(gate["name"].text());
  read_status(object["status"], pod);
  pod.progress = object["metadata"]["annotations"][progress_annotation].text();
  return pod;
}

}  // namespace allot::kube
