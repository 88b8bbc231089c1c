#include "kube/peers/reading.hpp"

#include "kube/peers/reader.hpp"

namespace allot::kube {
namespace {

// Each takes its scheduler's own device plugin or binder, which would give such a pod no GPU.
void refuse_fractions(PeerReader& reader) {
  const std::string advice =
      "a share of a GPU takes a ResourceClaim on a DRA driver with consumable capacity, or a MIG "
      "slice";
  const Labels& annotations = reader.pod->meta.annotations;
  for (const char* key : {"gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"}) {
    if (annotations.contains(key)) reader.refuse(std::string("the annotation ") + key, advice);
  }
  if (value_of(annotations, "mps") == "true") reader.refuse("the annotation mps", advice);
  for (const auto& [name, amount] : reader.pod->size) {
    for (const char* prefix : {"volcano.sh/vgpu-", "volcano.sh/gpu-", "nvidia.com/gpumem",
                               "nvidia.com/gpucores", "nvidia.com/priority", "mig.das.com/"}) {
      if (name.starts_with(prefix)) reader.refuse("the resource " + name, advice);
    }
  }
}

void refuse_hami_wishes(PeerReader& reader) {
  reader.refuse_marks({"nvidia.com/use-gputype", "nvidia.com/nouse-gputype"},
                      "name the models in allot.dev/models");
  reader.refuse_marks({"nvidia.com/use-gpuuuid", "nvidia.com/nouse-gpuuuid", "nvidia.com/numa-bind",
                       "hami.io/node-scheduler-policy", "hami.io/gpu-scheduler-policy"},
                      "allot chooses the node, and the kubelet the GPUs");
}

void read_for_coscheduling(PeerReader& reader) {
  for (const char* label : {"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io"}) {
    const std::string& name = value_of(reader.pod->meta.labels, label);
    if (name.empty()) continue;
    reader.join_group(name, pods_in(reader.find_group(PeerKind::plugins_group, name)["minMember"]));
  }
}

}  // namespace

PeerReading read_for_peers(const Pod& pod, const Lineage& lineage, const PeerChoice& choice,
                           const PeerCatalog& catalog) {
  if (choice.read.empty() && choice.scheduler_names.empty()) return {};
  PeerReader reader(pod, lineage, catalog);
  refuse_fractions(reader);
  refuse_hami_wishes(reader);
  // Kueue stands before any of the others, so its queue and priority win. Their gangs win over its.
  if (choice.read.contains(Peer::kueue)) read_for_kueue(reader);
  std::optional<Lineage::Gang> of_kueue = std::exchange(reader.reading.gang, std::nullopt);
  if (choice.read.contains(Peer::kai)) read_for_kai(reader);
  if (choice.read.contains(Peer::volcano)) read_for_volcano(reader);
  if (choice.read.contains(Peer::coscheduling)) read_for_coscheduling(reader);
  if (!reader.reading.gang) reader.reading.gang = std::move(of_kueue);
  return std::move(reader.reading);
}

}  // namespace allot::kube
