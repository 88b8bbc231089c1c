#include "kube/peers/parked.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace allot::kube {
namespace {

constexpr const char* pod_finalizer = "kueue.x-k8s.io/managed";

// A CronJob's `suspend` means something else.
bool can_be_suspended(std::string_view kind) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"Job", "JobSet", "PyTorchJob", "TrainJob", "MPIJob", "RayCluster", "RayJob"});
  return std::ranges::count(kinds, kind) > 0;
}

// Wherever in the spec its kind has its pod templates.
void add_schedulers(Field part, std::vector<std::string>& names) {
  if (part["containers"].present()) {
    const std::string& name = part["schedulerName"].text();
    names.push_back(name.empty() ? "default-scheduler" : name);
    return;
  }
  for (const auto& [key, inner] : part.entries()) add_schedulers(inner, names);
  for (const Field inner : part.items()) add_schedulers(inner, names);
}

}  // namespace

// `path` is that of all such objects: "/apis/batch/v1/jobs".
Parked::Object& Parked::park(Field object, const std::string& kind, const std::string& path) {
  const Meta meta = read_meta(object);
  const std::size_t plural = path.rfind('/');
  const std::size_t api = path.find('/', 1) + 1;
  fresh.insert(meta.uid);
  return objects[meta.uid] = {.to = {path.substr(api, plural - api), kind, meta.name, meta.uid},
                              .space = meta.space,
                              .version = meta.version,
                              .created = meta.created,
                              .path = fmt::format("{}/namespaces/{}{}/{}", path.substr(0, plural),
                                                  meta.space, path.substr(plural), meta.name)};
}

bool Parked::concerns(const OwnerKind& kind) const {
  return choice_->replaced.contains(Peer::kueue) && can_be_suspended(kind.kind);
}

// Each change of a spec raises its generation. So only one that has been suspended since the first
// was created so, and what its user suspends later stays suspended.
void Parked::put_owner(const OwnerKind& kind, Field object) {
  if (!concerns(kind)) return;
  const Meta meta = read_meta(object);
  const Field spec = object["spec"];
  const bool by_policy = spec["runPolicy"]["suspend"].flag();
  const bool from_birth =
      objects.erase(meta.uid) > 0 || object["metadata"]["generation"].integer() == 1;
  const bool for_kueue = meta.labels.contains("kueue.x-k8s.io/queue-name") ||
                         meta.annotations.contains("opendatahub.io/hardware-profile-name");
  // A child follows its parent.
  if (!from_birth || !for_kueue || !(by_policy || spec["suspend"].flag()) || meta.deleting ||
      can_be_suspended(meta.owner.kind) || meta.owner.kind == "AppWrapper")
    return;
  Object& parked = park(object, kind.kind, kind.path);
  Json patch;
  patch["metadata"]["resourceVersion"] = meta.version;
  (by_policy ? patch["spec"]["runPolicy"] : patch["spec"])["suspend"] = false;
  parked.patch = dump(patch);
  add_schedulers(spec, parked.schedulers);
  // A TrainJob's templates are in its runtime.
  if (parked.schedulers.empty()) parked.schedulers.emplace_back("default-scheduler");
}

// With Kueue's finalizer left on, a pod could never be deleted.
void Parked::put_pod(Field object) {
  if (!choice_->replaced.contains(Peer::kueue)) return;
  drop(uid_of(object));
  if (!choice_->answers_to(object["spec"]["schedulerName"].text())) return;
  Json gates = Json::array();
  for (const Field gate : object["spec"]["schedulingGates"].items()) {
    if (gate["name"].text().starts_with("kueue.x-k8s.io/"))
      gates.push_back({{"$patch", "delete"}, {"name", gate["name"].text()}});
  }
  const bool kept = std::ranges::count(object["metadata"]["finalizers"].texts(), pod_finalizer) > 0;
  if (gates.empty() && !kept) return;
  Object& parked = park(object, "Pod", "/api/v1/pods");
  parked.is_pod = true;
  Json patch;
  patch["metadata"]["uid"] = parked.to.uid;
  if (kept) patch["metadata"]["$deleteFromPrimitiveList/finalizers"].push_back(pod_finalizer);
  if (!gates.empty()) patch["spec"]["schedulingGates"] = std::move(gates);
  parked.patch = dump(patch);
}

// Volcano's job controller and Kubeflow's operators make no pods while it is pending.
void Parked::put_volcano_group(const std::string& path, Field object) {
  if (!choice_->replaced.contains(Peer::volcano)) return;
  drop(uid_of(object));
  const std::string& phase = object["status"]["phase"].text();
  if (!phase.empty() && phase != "Pending") return;
  Object& parked = park(object, "PodGroup", path);
  Json patch;
  patch["metadata"]["resourceVersion"] = parked.version;
  patch["status"]["phase"] = "Inqueue";
  parked.patch = dump(patch);
}

}  // namespace allot::kube
