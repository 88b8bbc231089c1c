#include "kube/peers/catalog.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "kube/base/meta.hpp"
#include "kube/objects/owner_record.hpp"

namespace allot::kube {

std::vector<PeerSource> peer_sources(const PeerChoice& choice) {
  std::vector<PeerSource> sources;
  const auto add = [&](Peer peer, PeerKind kind, const std::string& path) {
    if (choice.read.contains(peer)) sources.push_back({kind, "/apis/" + path});
  };
  for (const std::string api : {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}) {
    add(Peer::kueue, PeerKind::local_queue, api + "/localqueues");
    add(Peer::kueue, PeerKind::workload_priority, api + "/workloadpriorityclasses");
  }
  for (const std::string version : {"v1", "v1alpha1"}) {
    add(Peer::kueue, PeerKind::hardware_profile,
        "infrastructure.opendatahub.io/" + version + "/hardwareprofiles");
  }
  add(Peer::kai, PeerKind::kai_group, "scheduling.run.ai/v2alpha2/podgroups");
  add(Peer::kai, PeerKind::kai_topology, "kai.scheduler/v1alpha1/topologies");
  add(Peer::volcano, PeerKind::volcano_group, "scheduling.volcano.sh/v1beta1/podgroups");
  add(Peer::volcano, PeerKind::hyper_node, "topology.volcano.sh/v1alpha1/hypernodes");
  add(Peer::coscheduling, PeerKind::plugins_group, "scheduling.x-k8s.io/v1alpha1/podgroups");
  add(choice.read.contains(Peer::kai) ? Peer::kai : Peer::volcano, PeerKind::priority_class,
      "scheduling.k8s.io/v1/priorityclasses");
  return sources;
}

bool PeerCatalog::put(const PeerSource& source, Field object) {
  const Meta meta = read_meta(object);
  const std::string text =
      dump({{"spec", object["spec"].json()}, {"value", object["value"].json()}});
  Shelf<Entry>& shelf = shelves_[source.kind][source.path];
  // Most changes are of the status.
  const Entry* known = shelf.with_uid(meta.uid);
  if (known != nullptr && known->parts.root().dump() == text) return false;
  shelf.put(meta.uid, meta.full_name(), {meta.full_name(), Document(text)});
  return true;
}

bool PeerCatalog::drop(const PeerSource& source, const std::string& uid) {
  return shelves_[source.kind][source.path].drop(uid);
}

bool PeerCatalog::put_job(Field job) {
  const Job read{pods_at_once(job["spec"]), pods_in(job["status"]["succeeded"])};
  return std::exchange(jobs_[uid_of(job)], read) != read;
}

Field PeerCatalog::find(PeerKind kind, const std::string& name) const {
  const auto versions = shelves_.find(kind);
  if (versions == shelves_.end()) return {};
  for (const auto& [path, shelf] : versions->second) {
    if (const Entry* entry = shelf.find(name)) return entry->parts.root();
  }
  return {};
}

std::map<std::string, Field> PeerCatalog::all(PeerKind kind) const {
  std::map<std::string, Field> objects;
  const auto versions = shelves_.find(kind);
  if (versions == shelves_.end()) return objects;
  for (const auto& [path, shelf] : versions->second)
    shelf.for_each([&](const Entry& entry) { objects.emplace(entry.name, entry.parts.root()); });
  return objects;
}

const PeerCatalog::Job* PeerCatalog::job(const std::string& uid) const {
  const auto found = jobs_.find(uid);
  return found == jobs_.end() ? nullptr : &found->second;
}

}  // namespace allot::kube
