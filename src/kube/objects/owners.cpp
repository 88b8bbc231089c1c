#include "kube/objects/owners.hpp"

#include <algorithm>
#include <array>

namespace allot::kube {
namespace {

using Gang = Lineage::Gang;
using Part = OwnerRecord::Part;

constexpr std::array kinds{
    OwnerKind{"batch", "Job", "/apis/batch/v1/jobs", false},
    OwnerKind{"batch", "CronJob", "/apis/batch/v1/cronjobs", true},
    OwnerKind{"apps", "ReplicaSet", "/apis/apps/v1/replicasets", true},
    OwnerKind{"apps", "Deployment", "/apis/apps/v1/deployments", true},
    OwnerKind{"apps", "StatefulSet", "/apis/apps/v1/statefulsets", true},
    OwnerKind{"apps", "DaemonSet", "/apis/apps/v1/daemonsets", true},
    OwnerKind{"jobset.x-k8s.io", "JobSet", "/apis/jobset.x-k8s.io/v1alpha2/jobsets", false},
    OwnerKind{"kubeflow.org", "PyTorchJob", "/apis/kubeflow.org/v1/pytorchjobs", false},
    OwnerKind{"trainer.kubeflow.org", "TrainJob", "/apis/trainer.kubeflow.org/v1alpha1/trainjobs",
              false},
    // The MPI operator serves the first, and the training operator the second.
    OwnerKind{"kubeflow.org", "MPIJob", "/apis/kubeflow.org/v2beta1/mpijobs", false},
    OwnerKind{"kubeflow.org", "MPIJob", "/apis/kubeflow.org/v1/mpijobs", false},
    OwnerKind{"ray.io", "RayCluster", "/apis/ray.io/v1/rayclusters", false},
    OwnerKind{"ray.io", "RayJob", "/apis/ray.io/v1/rayjobs", true},
    OwnerKind{"leaderworkerset.x-k8s.io", "LeaderWorkerSet",
              "/apis/leaderworkerset.x-k8s.io/v1/leaderworkersets", false},
};

// Owner references can form a ring.
constexpr std::size_t longest_chain = 8;

// Null if it is not watched.
const OwnerKind* kind_of(const Reference& owner) {
  const std::string group = owner.api_version.substr(0, owner.api_version.find('/'));
  const OwnerKind* found = nullptr;
  for (const OwnerKind& kind : kinds) {
    if (owner.kind != kind.kind || group != kind.group) continue;
    const bool same_version =
        std::string_view(kind.path).starts_with("/apis/" + owner.api_version + "/");
    if (found == nullptr || same_version) found = &kind;
  }
  return found;
}

// The pod that asks is there, whatever its owner's status says.
Gang gang(const OwnerRecord& owner, const std::string& suffix, std::int64_t pods,
          std::int64_t least) {
  const std::int64_t replicas = std::clamp<std::int64_t>(pods, 1, most_pods);
  return {owner.uid + suffix, owner.name + suffix, static_cast<int>(replicas),
          static_cast<int>(std::clamp<std::int64_t>(least, 1, replicas))};
}

Gang with_ended(Gang gang, std::int64_t pods) {
  gang.ended = static_cast<int>(std::min<std::int64_t>(pods, most_pods));
  return gang;
}

std::string suffix_of(const std::string& stage) { return stage.empty() ? "" : "-" + stage; }

std::string stage_of(const OwnerRecord& owner, const std::string& part) {
  const auto found = std::ranges::find(owner.parts, part, &Part::name);
  return found == owner.parts.end() ? "" : found->stage;
}

Gang stage_gang(const OwnerRecord& owner, const std::string& stage) {
  std::int64_t pods = 0;
  std::int64_t least = 0;
  std::int64_t ended = 0;
  for (const Part& part : owner.parts) {
    if (part.stage != stage) continue;
    pods += part.pods;
    least += part.least;
    ended += part.ended;
  }
  return with_ended(
      gang(owner, suffix_of(stage), pods, owner.min_available > 0 ? owner.min_available : least),
      ended);
}

Gang led_gang(const OwnerRecord& owner, const std::string& suffix, std::int64_t pods,
              std::int64_t leaders, bool is_leader) {
  if (is_leader) return gang(owner, suffix + "-leader", leaders, leaders);
  return gang(owner, suffix, pods - leaders, pods - leaders);
}

// A leader is called "SET-GROUP", and a worker "SET-GROUP-INDEX".
Gang worker_set_gang(const OwnerRecord& set, const Meta& pod) {
  const std::string rest =
      pod.name.starts_with(set.name + "-") ? pod.name.substr(set.name.size() + 1) : "0";
  std::string group = value_of(pod.labels, "leaderworkerset.sigs.k8s.io/group-index");
  if (group.empty()) group = rest.substr(0, rest.find('-'));
  const std::string& index = value_of(pod.labels, "leaderworkerset.sigs.k8s.io/worker-index");
  const bool is_leader = index.empty() ? rest == group : index == "0";
  const Part& part = set.parts.front();
  return led_gang(set, "-" + group, part.pods, part.leaders, part.leaders > 0 && is_leader);
}

}  // namespace

std::span<const OwnerKind> owner_kinds() { return kinds; }

bool Owners::put(const OwnerKind& kind, Field object) {
  OwnerRecord record = read_owner(kind.kind, object);
  const std::string uid = record.uid;
  const auto known = records_.find(uid);
  if (known != records_.end() && known->second == record) return false;
  drop(uid);
  count_ended(record, 1);
  if (record.kind == "LeaderWorkerSet") worker_sets_[{record.space, record.name}] = uid;
  records_.emplace(uid, std::move(record));
  return true;
}

void Owners::drop(const std::string& uid) {
  const auto found = records_.find(uid);
  if (found == records_.end()) return;
  const OwnerRecord& record = found->second;
  count_ended(record, -1);
  const auto named = worker_sets_.find({record.space, record.name});
  if (named != worker_sets_.end() && named->second == uid) worker_sets_.erase(named);
  records_.erase(found);
}

Lineage Owners::lineage_of(const Meta& pod) const {
  Lineage lineage;
  const Chain chain = chain_of(pod, lineage.missing);
  for (const OwnerRecord* owner : chain) {
    lineage.labels.insert(owner->labels.begin(), owner->labels.end());
    lineage.annotations.insert(owner->annotations.begin(), owner->annotations.end());
  }
  lineage.gang = gang_of(pod, chain);
  const bool of_a_job = !chain.empty() && chain[0]->uid == pod.owner.uid &&
                        !pod.owner.api_version.starts_with("apps/");
  lineage.created = of_a_job ? chain[0]->created : pod.created;
  return lineage;
}

void Owners::count_ended(const OwnerRecord& job, int sign) {
  if (job.ended == OwnerRecord::Ended{}) return;
  // With the namespace, so that a forged reference changes nobody else's gang.
  const Pair key{job.space + "/" + job.owner.uid, job.replicated_job};
  OwnerRecord::Ended& sum = ended_[key];
  sum.pods += sign * job.ended.pods;
  sum.leaders += sign * job.ended.leaders;
  if (sum == OwnerRecord::Ended{}) ended_.erase(key);
}

Owners::Chain Owners::chain_of(const Meta& pod, const OwnerKind*& missing) const {
  Chain chain;
  const auto climb = [&](const Reference* owner) {
    while (!owner->uid.empty() && chain.size() < longest_chain) {
      const auto found = records_.find(owner->uid);
      if (found == records_.end()) missing = kind_of(*owner);
      if (found == records_.end() || found->second.space != pod.space) return;
      chain.push_back(&found->second);
      owner = &found->second.owner;
    }
  };
  climb(&pod.owner);

  // A LeaderWorkerSet's workers descend from their leader, a pod, so only a label leads to the set.
  const std::string& set = value_of(pod.labels, "leaderworkerset.sigs.k8s.io/name");
  const auto is_set = [](const OwnerRecord* owner) { return owner->kind == "LeaderWorkerSet"; };
  if (set.empty() || std::ranges::any_of(chain, is_set)) return chain;
  const auto named = worker_sets_.find({pod.space, set});
  if (named != worker_sets_.end()) {
    const Reference to_set{.uid = named->second};
    climb(&to_set);
  } else if (missing == nullptr) {
    missing = kind_of({"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"});
  }
  return chain;
}

std::optional<Gang> Owners::gang_of(const Meta& pod, const Chain& chain) const {
  if (chain.empty()) return std::nullopt;
  const OwnerRecord* job = chain[0]->kind == "Job" ? chain[0] : nullptr;
  for (const OwnerRecord* owner : chain) {
    if (owner->parts.empty()) continue;
    if (owner->kind == "LeaderWorkerSet") return worker_set_gang(*owner, pod);
    if (owner->kind == "JobSet") return job_set_gang(*owner, pod, job);
    if (owner->kind != "MPIJob") continue;
    const bool launches =
        job != nullptr || value_of(pod.labels, "training.kubeflow.org/job-role") == "launcher";
    return stage_gang(*owner, launches ? stage_of(*owner, "Launcher") : "");
  }
  // The other kinds' gangs are of their own pods, not those of a Job that submits or cleans up.
  if (chain[0]->parts.empty()) return std::nullopt;
  return stage_gang(*chain[0], "");
}

Gang Owners::job_set_gang(const OwnerRecord& set, const Meta& pod, const OwnerRecord* job) const {
  const std::string& own =
      job != nullptr ? job->replicated_job : value_of(pod.labels, replicated_job_label);
  const std::string stage = stage_of(set, own);
  std::int64_t pods = 0;
  std::int64_t leaders = 0;
  std::int64_t over = 0;
  bool is_leader = false;
  for (const Part& part : set.parts) {
    if (part.stage != stage) continue;
    const auto found = ended_.find({set.space + "/" + set.uid, part.name});
    const OwnerRecord::Ended ended = found == ended_.end() ? OwnerRecord::Ended{} : found->second;
    pods += part.pods - ended.pods;
    over += ended.pods;
    if (part.leaders == 0) continue;
    leaders += part.leaders - ended.leaders;
    if (part.name == own)
      is_leader = value_of(pod.labels, "batch.kubernetes.io/job-completion-index") == "0";
  }
  return with_ended(led_gang(set, suffix_of(stage), pods, leaders, is_leader), over);
}

}  // namespace allot::kube
