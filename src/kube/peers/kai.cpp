// KAI's labels and PodGroups, which are Run:ai's too.

#include <algorithm>
#include <array>

#include "kube/peers/reader.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

using Class = std::pair<std::string_view, int>;

// They go when KAI's chart is uninstalled, and manifests still name them.
constexpr auto usual_classes = std::to_array<Class>(
    {{"train", 50}, {"build-preemptible", 75}, {"build", 100}, {"inference", 125}});
constexpr int least_firm_priority = 100;

std::string first_of(const std::string& one, const std::string& other) {
  return one.empty() ? other : one;
}

std::string usual_class_of(const Pod& pod) {
  if (pod.meta.owner.kind == "ReplicaSet") return "inference";
  return pod.meta.labels.contains("notebook-name") ? "build" : "train";
}

void read_priority(PeerReader& reader, Field group) {
  std::string name = first_of(group["priorityClassName"].text(), reader.mark("priorityClassName"));
  if (name.empty()) name = reader.pod->priority_class;
  if (name.empty()) name = usual_class_of(*reader.pod);
  const auto* usual = std::ranges::find(usual_classes, name, &Class::first);
  if (usual == usual_classes.end() ||
      reader.catalog->find(PeerKind::priority_class, name).present()) {
    reader.set_priority_of(PeerKind::priority_class, name);
  } else {
    reader.set_priority(usual->second);
  }

  const std::string word =
      first_of(group["preemptibility"].text(), reader.mark("kai.scheduler/preemptibility"));
  if (!word.empty() && word != "preemptible" && word != "non-preemptible") {
    reader.hinder(reasons::invalid, "kai.scheduler/preemptibility: " + in_quotes(word) +
                                        " is neither preemptible nor non-preemptible");
  }
  const bool low = reader.reading.priority.value_or(0) < least_firm_priority;
  reader.set("preemptible", word == "preemptible" || (word.empty() && low) ? "true" : "false");
}

// A level is a node label, or an alias that its Topology gives to one.
std::string label_of_level(const PeerReader& reader, const std::string& topology,
                           const std::string& level) {
  const Field levels = reader.catalog->find(PeerKind::kai_topology, topology)["spec"]["levels"];
  for (const Field each : levels.items()) {
    if (!level.empty() && each["alias"].text() == level) return each["nodeLabel"].text();
  }
  return level;
}

// Returns whether it names one.
bool read_kai_topology(PeerReader& reader, Field constraint) {
  const std::string topology =
      first_of(constraint["topology"].text(), reader.mark("kai.scheduler/topology"));
  const auto read = [&](const char* key, const char* field, const char* annotation) {
    const std::string level = first_of(constraint[field].text(), reader.mark(annotation));
    reader.set(key, label_of_level(reader, topology, level));
  };
  read("within", "requiredTopologyLevel", "kai.scheduler/topology-required-placement");
  read("prefer_within", "preferredTopologyLevel", "kai.scheduler/topology-preferred-placement");
  return !topology.empty() || !reader.mark("kai.scheduler/topology-required-placement").empty();
}

// Returns how many pods its subgroups need in all.
int read_subgroups(PeerReader& reader, Field group) {
  std::map<std::string, int> children;  // by parent
  for (const Field sub : group["subGroups"].items()) ++children[sub["parent"].text()];
  const auto check_all_needed = [&](Field parent, const std::string& name) {
    if (parent["minSubGroup"].integer(children[name]) < children[name])
      reader.refuse("its PodGroup's minSubGroup", "allot starts all subgroups or none");
  };
  check_all_needed(group, "");
  int pods = 0;
  for (const Field sub : group["subGroups"].items()) {
    const std::string& name = sub["name"].text();
    check_all_needed(sub, name);
    if (!sub["topologyConstraint"].entries().empty())
      reader.refuse("the topologyConstraint of subgroup " + name, "give one to the whole PodGroup");
    if (children[name] > 0) continue;
    reader.reading.minima[name] = pods_in(sub["minMember"]);
    pods = std::min(pods + pods_in(sub["minMember"]), INT32_MAX / 2);
  }
  reader.reading.part = reader.mark("kai.scheduler/subgroup-name");
  return pods;
}

void read_kai_gang(PeerReader& reader, const std::string& name, Field group, bool has_topology) {
  const char* const override_key = "kai.scheduler/batch-min-member";
  if (!name.empty()) {
    const int of_parts = read_subgroups(reader, group);
    reader.join_group(name, std::max(pods_in(group["minMember"]), of_parts));
  } else if (const std::optional<int> least = reader.number(override_key, 0)) {
    if (reader.pod->meta.labels.contains("jobset.sigs.k8s.io/jobset-name"))
      reader.refuse(override_key + std::string(" on a JobSet"), "all its Jobs start together");
    reader.join_siblings(*least);
  } else if (has_topology && !reader.lineage->gang) {
    reader.join_siblings(1);
  }
}

void refuse_kai_rest(PeerReader& reader, Field group) {
  reader.refuse_marks(
      {"kai.scheduler/segment-size", "kai.scheduler/segment-topology-required-placement",
       "kai.scheduler/segment-topology-preferred-placement"},
      "allot keeps a whole gang in one domain, not segments of it");
  const std::string at_once = "allot evicts as soon as its rules allow";
  reader.refuse_marks({"kai.scheduler/preemption-delay"}, at_once);
  if (group["preemptionDelay"].present()) reader.refuse("its PodGroup's preemptionDelay", at_once);
  const std::string mending = "allot.dev/ready-timeout says how long a gang may lack a pod";
  reader.refuse_marks({"kai.scheduler/staleness-grace-period"}, mending);
  if (group["stalenessGracePeriod"].present())
    reader.refuse("its PodGroup's stalenessGracePeriod", mending);
}

}  // namespace

void read_for_kai(PeerReader& reader) {
  const std::string& name = value_of(reader.pod->meta.annotations, "pod-group-name");
  const std::string queue =
      first_of(reader.mark("kai.scheduler/queue"), reader.mark("runai/queue"));
  // Its defaults, and its labels without a prefix, are only for pods that were meant for it.
  const bool named = is_name_of(Peer::kai, reader.pod->scheduler);
  const Field group = name.empty() ? Field() : reader.find_group(PeerKind::kai_group, name);
  if (named || !name.empty() || !queue.empty() ||
      !reader.mark("kai.scheduler/preemptibility").empty())
    read_priority(reader, group);
  reader.set("queue", first_of(group["queue"].text(), queue));

  const std::string& pool = reader.mark("kai.scheduler/node-pool");
  const bool pooled = !pool.empty() && pool != "default";
  if (pooled) reader.add_selector("kai.scheduler/node-pool", pool);
  // Run:ai has a queue for each project in each pool.
  if (const std::string& project = reader.mark("project"); named && !project.empty())
    reader.set("queue", pooled ? project + "-" + pool : project);
  read_kai_gang(reader, name, group, read_kai_topology(reader, group["topologyConstraint"]));
  refuse_kai_rest(reader, group);
}

}  // namespace allot::kube
