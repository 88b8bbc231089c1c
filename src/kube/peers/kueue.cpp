// Kueue's labels, and OpenShift AI's hardware profiles, which stand for them.

#include <algorithm>
#include <array>

#include "kube/peers/reader.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

constexpr const char* queue_label = "kueue.x-k8s.io/queue-name";

// Returns how it is to be scheduled; absent if it has no profile.
Field read_profile(PeerReader& reader) {
  const std::string& name = reader.mark("opendatahub.io/hardware-profile-name");
  if (name.empty()) return {};
  const std::string& space = reader.mark("opendatahub.io/hardware-profile-namespace");
  const std::string full_name = (space.empty() ? reader.pod->meta.space : space) + "/" + name;
  const Field profile = reader.catalog->find(PeerKind::hardware_profile, full_name);
  // With the label, OpenShift AI's webhook has resolved the profile already.
  if (!profile.present() && reader.mark(queue_label).empty())
    reader.lack(reasons::invalid, "HardwareProfile " + in_quotes(full_name));
  const Field scheduling = profile["spec"]["scheduling"];
  for (const auto& [label, value] : scheduling["node"]["nodeSelector"].labels()) {
    if (!value.empty() && !reader.pod->where.selector.contains(label))
      reader.add_selector(label, value);
  }
  return scheduling;
}

// A LocalQueue called "default" takes the jobs that name none.
bool takes_the_default(const PeerReader& reader) {
  const auto is_given = [&](const char* key) { return !reader.mark(key).empty(); };
  return reader.find_own(PeerKind::local_queue, "default").present() &&
         std::ranges::none_of(
             std::array{"kai.scheduler/queue", "runai/queue", "scheduling.volcano.sh/queue-name"},
             is_given) &&
         !reader.pod->meta.labels.contains("allot.dev/queue");
}

void read_local_queue(PeerReader& reader, const std::string& name) {
  const Field spec = reader.find_own(PeerKind::local_queue, name)["spec"];
  const std::string& stop = spec["stopPolicy"].text();
  if (!stop.empty() && stop != "None")
    reader.hinder(reasons::quota, "its LocalQueue " + name + " has the stopPolicy " + stop);
  reader.set("queue", spec["clusterQueue"].text());
  if (spec.present()) return;
  // Kueue's CRDs may have gone with it.
  reader.set("queue", name);
  reader.reading.lacks_an_object = true;
  reader.reading.if_no_queue = "its LocalQueue " + in_quotes(name) +
                               " does not exist, and no queue of that name is open to it";
}

// Kueue admits any Job whole, not only an Indexed one.
void read_gang(PeerReader& reader) {
  const std::string& group = reader.mark("kueue.x-k8s.io/pod-group-name");
  if (!group.empty()) {
    const std::optional<int> pods = reader.number("kueue.x-k8s.io/pod-group-total-count", 1);
    if (!pods) {
      reader.hinder(reasons::invalid,
                    "its group does not say how many pods it has: add the "
                    "annotation kueue.x-k8s.io/pod-group-total-count");
    }
    reader.join_group(group, pods.value_or(1));
    return;
  }
  const PeerCatalog::Job* job = reader.catalog->job(reader.pod->meta.owner.uid);
  if (job == nullptr) return;
  const std::optional<int> least = reader.number("kueue.x-k8s.io/job-min-parallelism", 1);
  if (least || !reader.lineage->gang)
    reader.join_siblings(std::min(least.value_or(job->at_once), job->at_once));
}

void refuse_the_rest(PeerReader& reader) {
  reader.refuse_marks({"kueue.x-k8s.io/podset-slice-required-topology",
                       "kueue.x-k8s.io/podset-slice-required-topology-constraints"},
                      "allot keeps a whole gang in one domain, not slices of it");
  reader.refuse_marks({"kueue.x-k8s.io/priority-boost"}, "give it a higher priority class");
  reader.refuse_marks({"kueue.x-k8s.io/prebuilt-workload-name"}, "allot reads no Workloads");
}

}  // namespace

void read_for_kueue(PeerReader& reader) {
  const Field profile = read_profile(reader)["kueue"];
  std::string queue = profile["localQueueName"].text();
  if (queue.empty()) queue = reader.mark(queue_label);
  if (queue.empty() && takes_the_default(reader)) queue = "default";
  if (!queue.empty()) read_local_queue(reader, queue);

  const std::string& priority = reader.mark("kueue.x-k8s.io/priority-class");
  reader.set_priority_of(PeerKind::workload_priority,
                         priority.empty() ? profile["priorityClass"].text() : priority);
  if (const std::optional<int> seconds = reader.number("kueue.x-k8s.io/max-exec-time-seconds", 1))
    reader.set("time_limit", std::to_string(*seconds) + "s");
  reader.set("within", reader.mark("kueue.x-k8s.io/podset-required-topology"));
  reader.set("prefer_within", reader.mark("kueue.x-k8s.io/podset-preferred-topology"));
  refuse_the_rest(reader);
  if (!queue.empty() || !reader.mark("kueue.x-k8s.io/pod-group-name").empty()) read_gang(reader);
}

}  // namespace allot::kube
