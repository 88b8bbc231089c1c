// Volcano's annotations and PodGroups.

#include <algorithm>

#include "kube/peers/reader.hpp"
#include "kube/peers/tiers.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

// With a hard constraint a gang stays in one HyperNode of that tier or a lower one. Returns whether
// there is any constraint.
bool read_volcano_topology(PeerReader& reader, Field stated) {
  std::string mode = stated["mode"].text();
  if (mode.empty()) mode = lower(reader.mark("volcano.sh/network-topology-mode"));
  const std::optional<int> marked = reader.number("volcano.sh/network-topology-highest-tier", 0);
  if (mode.empty() && !stated.present() && !marked) return false;
  const std::string& name = stated["highestTierName"].text();
  const std::int64_t highest = stated["highestTierAllowed"].integer(marked.value_or(1));
  std::vector<std::string> labels;
  std::string bound;
  for (const auto& [tier, tier_name] : tiers_of(*reader.catalog)) {
    labels.insert(labels.begin(), tier_label(tier));
    if (name.empty() ? tier <= highest : tier_name == name) bound = labels.front();
  }
  if (mode == "soft") {
    reader.set("prefer_within", join(labels, ","));
  } else if (bound.empty()) {
    reader.reading.lacks_an_object = true;
    reader.hinder(reasons::invalid, "its network topology needs a HyperNode of tier " +
                                        (name.empty() ? std::to_string(highest) : in_quotes(name)) +
                                        ", and there is none");
  } else {
    reader.set("within", bound);
  }
  return true;
}

void read_volcano_gang(PeerReader& reader, const std::string& name, Field group,
                       bool has_topology) {
  if (!name.empty()) {
    std::int64_t of_tasks = 0;
    for (const auto& [task, least] : group["minTaskMember"].entries()) {
      reader.reading.minima[task] = pods_in(least);
      of_tasks += pods_in(least);
    }
    // Volcano then goes by `minMember` alone too.
    if (of_tasks > pods_in(group["minMember"])) reader.reading.minima.clear();
    reader.reading.part = reader.mark("volcano.sh/task-spec");
    reader.join_group(name, pods_in(group["minMember"]));
  } else if (const auto least = reader.number("scheduling.volcano.sh/group-min-member", 0)) {
    reader.join_siblings(*least);
  } else if (has_topology && !reader.lineage->gang) {
    reader.join_siblings(1);
  }
}

// What Volcano cannot read as true is false.
void read_preemptable(PeerReader& reader) {
  const std::string word = lower(reader.mark("volcano.sh/preemptable"));
  if (word.empty()) return;
  reader.set("preemptible", word == "true" || word == "t" || word == "1" ? "true" : "false");
}

void refuse_volcano_rest(PeerReader& reader, Field group) {
  if (!group["subGroupPolicy"].items().empty())
    reader.refuse("its PodGroup's subGroupPolicy", "give the whole group one networkTopology");
  reader.refuse_marks({"volcano.sh/cooldown-time"}, "policy.min_runtime shields all jobs alike");
  reader.refuse_marks({"volcano.sh/sla-waiting-time", "sla-waiting-time"},
                      "any job holds a place once it has waited policy.hold_after");
  reader.refuse_marks({"volcano.sh/revocable-zone"}, "give such nodes `available` hours");
  reader.refuse_marks({"volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable"},
                      "use a PodDisruptionBudget");
  const char* const numa = "volcano.sh/numa-topology-policy";
  if (!reader.mark(numa).empty() && reader.mark(numa) != "none")
    reader.refuse(numa, "the kubelet's topology manager places a pod within its node");
}

}  // namespace

void read_for_volcano(PeerReader& reader) {
  std::string name = reader.mark("scheduling.k8s.io/group-name");
  if (name.empty()) name = reader.mark("scheduling.volcano.sh/group-name");
  const Field group = name.empty() ? Field() : reader.find_group(PeerKind::volcano_group, name);
  reader.set("queue", group["queue"].text());
  reader.set("queue", reader.mark("scheduling.volcano.sh/queue-name"));
  reader.set("queue", reader.mark("volcano.sh/queue-name"));
  reader.set_priority_of(PeerKind::priority_class, group["priorityClassName"].text());
  read_preemptable(reader);
  read_volcano_gang(reader, name, group, read_volcano_topology(reader, group["networkTopology"]));
  refuse_volcano_rest(reader, group);
}

}  // namespace allot::kube
