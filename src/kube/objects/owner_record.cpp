#include "kube/objects/owner_record.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "kube/base/peer_keys.hpp"

namespace allot::kube {
namespace {

using Part = OwnerRecord::Part;

bool annotated(Field object, std::string_view key) {
  return object["metadata"]["annotations"][key].present();
}

// How many "1,3-5" lists.
std::int64_t count_indexes(const std::string& list) {
  std::int64_t count = 0;
  for (const char* rest = list.c_str(); *rest != '\0';) {
    char* end = nullptr;
    const std::int64_t first = std::strtol(rest, &end, 10);
    const std::int64_t last = *end == '-' ? std::strtol(end + 1, &end, 10) : first;
    count += last - first + 1;
    if (*end != ',') break;
    rest = end + 1;
  }
  return count;
}

OwnerRecord::Ended ended_of(Field job) {
  const Field status = job["status"];
  const std::int64_t at_once = pods_at_once(job["spec"]);
  for (const Field condition : status["conditions"].items()) {
    const std::string& type = condition["type"].text();
    if ((type == "Complete" || type == "Failed") && condition["status"].text() == "True")
      return {at_once, 1};
  }
  const std::string& failed = status["failedIndexes"].text();
  const std::int64_t left = pods_in(job["spec"]["completions"], at_once) -
                            pods_in(status["succeeded"]) - count_indexes(failed);
  const bool leader = status["completedIndexes"].text().starts_with('0') || failed.starts_with('0');
  return {at_once - std::clamp<std::int64_t>(left, 0, at_once), leader ? 1 : 0};
}

// A JobSet calls its Jobs "SET-REPLICATED_JOB-INDEX".
std::string replicated_job_of(const Meta& job) {
  const std::string& labelled = value_of(job.labels, replicated_job_label);
  if (!labelled.empty() || !job.name.starts_with(job.owner.name + "-")) return labelled;
  const std::string rest = job.name.substr(job.owner.name.size() + 1);
  return rest.substr(0, rest.rfind('-'));
}

void read_job(Field job, const Meta& meta, OwnerRecord& record) {
  const Field spec = job["spec"];
  if (meta.owner.kind == "JobSet") {
    record.replicated_job = replicated_job_of(meta);
    // One that is being deleted makes way for its restart, which has all its pods again.
    if (!meta.deleting) record.ended = ended_of(job);
  }
  const std::int64_t at_once = pods_at_once(spec);
  if (spec["completionMode"].text() != "Indexed" || at_once < pods_in(spec["completions"])) return;
  const std::int64_t pods = at_once - ended_of(job).pods;
  record.parts.push_back({.pods = pods, .least = pods, .ended = at_once - pods});
}

// With exclusive placement, JobSet's webhook refuses a Job's other pods until its first has a node.
bool places_leaders_first(Field object) {
  return annotated(object, "alpha.jobset.sigs.k8s.io/exclusive-topology") &&
         !annotated(object, "alpha.jobset.sigs.k8s.io/node-selector");
}

std::vector<Part> job_set_parts(Field set) {
  const bool in_order = set["spec"]["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  std::vector<Part> parts;
  // A stage has the name of the first replicated job that waits for just these things.
  std::map<std::set<std::string>, std::string> stages{{{}, ""}};
  for (const Field job : set["spec"]["replicatedJobs"].items()) {
    std::set<std::string> awaited;
    for (const Field other : job["dependsOn"].items())
      awaited.insert(other["name"].text() + " " + other["status"].text());
    if (in_order && !parts.empty()) awaited.insert(parts.back().name);
    const std::string& name = job["name"].text();
    const std::int64_t jobs = pods_in(job["replicas"], 1);
    const std::int64_t pods = jobs * pods_at_once(job["template"]["spec"]);
    const bool led = places_leaders_first(set) || places_leaders_first(job["template"]);
    parts.push_back({name, stages.emplace(awaited, name).first->second, pods, pods,
                     led ? std::min(jobs, pods) : 0});
  }
  return parts;
}

// Of a PyTorchJob or an MPIJob.
void read_kubeflow_job(Field job, std::string_view specs_key, OwnerRecord& record) {
  const Field spec = job["spec"];
  const bool launcher_waits = spec["launcherCreationPolicy"].text() == "WaitForWorkersReady";
  for (const auto& [type, replica_spec] : spec[specs_key].entries()) {
    const bool worker = type == "Worker";
    const std::int64_t stated =
        pods_in(replica_spec["replicas"], worker && record.kind == "MPIJob" ? 0 : 1);
    const std::int64_t succeeded = pods_in(job["status"]["replicaStatuses"][type]["succeeded"]);
    const std::int64_t pods = std::max<std::int64_t>(stated - succeeded, 0);
    const std::int64_t least = worker ? pods_in(spec["elasticPolicy"]["minReplicas"], pods) : pods;
    record.parts.push_back({type, launcher_waits && type == "Launcher" ? "launcher" : "", pods,
                            std::min(least, pods), 0, stated - pods});
  }
  record.min_available = pods_in(spec["runPolicy"]["schedulingPolicy"]["minAvailable"]);
}

std::vector<Part> ray_cluster_parts(Field cluster) {
  std::vector<Part> parts{{.name = "head", .pods = 1, .least = 1}};
  for (const Field group : cluster["spec"]["workerGroupSpecs"].items()) {
    if (group["suspend"].flag()) continue;
    const std::int64_t wanted = pods_in(group["replicas"]);
    const std::int64_t least = pods_in(group["minReplicas"], wanted);
    const std::int64_t replicas =
        std::min<std::int64_t>(std::max(wanted, least), pods_in(group["maxReplicas"], most_pods));
    const std::int64_t hosts = pods_in(group["numOfHosts"], 1);
    parts.push_back({.name = group["groupName"].text(),
                     .pods = replicas * hosts,
                     .least = std::min(least, replicas) * hosts});
  }
  return parts;
}

// One group. With exclusive placement, too, the workers are made only once the leader has a node.
Part worker_set_part(Field set) {
  const std::int64_t size = pods_in(set["spec"]["leaderWorkerTemplate"]["size"], 1);
  const bool led = set["spec"]["startupPolicy"].text() == "LeaderReady" ||
                   annotated(set, "leaderworkerset.sigs.k8s.io/exclusive-topology");
  return {.pods = size, .least = size, .leaders = led ? 1 : 0};
}

}  // namespace

int pods_in(Field number, std::int64_t otherwise) {
  return static_cast<int>(std::clamp<std::int64_t>(number.integer(otherwise), 0, most_pods));
}

int pods_at_once(Field job_spec) {
  const int parallelism = pods_in(job_spec["parallelism"], 1);
  return std::min(parallelism, pods_in(job_spec["completions"], parallelism));
}

OwnerRecord read_owner(std::string_view kind, Field object) {
  const Meta meta = read_meta(object);
  OwnerRecord record{kind,       meta.uid, meta.space,       meta.name,
                     meta.owner, {},       meta.annotations, meta.created};
  for (const auto& label : meta.labels) {
    if (label.first.starts_with(key_prefix) || is_peer_key(label.first))
      record.labels.insert(label);
  }
  if (kind == "Job") read_job(object, meta, record);
  if (kind == "JobSet") record.parts = job_set_parts(object);
  if (kind == "PyTorchJob") read_kubeflow_job(object, "pytorchReplicaSpecs", record);
  if (kind == "MPIJob") read_kubeflow_job(object, "mpiReplicaSpecs", record);
  if (kind == "RayCluster") record.parts = ray_cluster_parts(object);
  if (kind == "LeaderWorkerSet") record.parts = {worker_set_part(object)};
  if (kind == "TrainJob") {
    const std::int64_t nodes = pods_in(object["spec"]["trainer"]["numNodes"]);
    if (nodes > 0) record.parts.push_back({.pods = nodes, .least = nodes});
  }
  return record;
}

}  // namespace allot::kube
