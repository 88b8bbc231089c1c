#include "kube/driver/world.hpp"

#include <algorithm>

namespace allot::kube {
namespace {

using Uid = const std::string&;

}  // namespace

World::World(EventLoop& loop, Client& client, const Settings& settings, const PeerChoice& choice,
             Informer::Handlers pods)
    : queues(settings), peer_choice(&choice), parked(choice), loop_(&loop), client_(&client) {
  informers_.emplace_back(loop, client, Informer::Source{"/api/v1/pods"}, std::move(pods));
  watch_machines(settings);
  watch_storage();
  watch_devices();
  watch_owners();
  watch_peers();
  watch(
      {"/api/v1/namespaces", true},
      [this](Field object) {
        spaces.put(uid_of(object), object["metadata"]["name"].text(),
                   object["metadata"]["labels"].labels());
        news.spaces = true;
      },
      [this](Uid uid) { spaces.drop(uid); });
  watch(
      {"/apis/policy/v1/poddisruptionbudgets"},
      [this](Field object) { disruption_budgets.put(object); },
      [this](Uid uid) { disruption_budgets.drop(uid); });
  of_queues_ = &watch(
      {"/apis/allot.dev/v1/queues", false, true},
      [this](Field object) { news.queues |= queues.put(object); },
      [this](Uid uid) { news.queues |= queues.drop(uid); });
}

Informer& World::watch(Informer::Source source, std::function<void(Field)> put,
                       std::function<void(Uid)> drop) {
  const auto on_drop = [drop = std::move(drop)](Uid uid, Field /*last*/) { drop(uid); };
  return informers_.emplace_back(*loop_, *client_, std::move(source),
                                 Informer::Handlers{std::move(put), on_drop});
}

void World::watch_machines(const Settings& settings) {
  const auto put = [this, &settings](Field object) {
    Machine machine = read_machine(object);
    if (const auto added = settings.node_labels.find(machine.name);
        added != settings.node_labels.end()) {
      for (const auto& [label, value] : added->second) machine.labels[label] = value;
    }
    machine.labels.emplace("arch", value_of(machine.labels, "kubernetes.io/arch"));
    if (machine.labels["arch"].empty()) machine.labels.erase("arch");
    // Most changes are heartbeats.
    const Machine* known = machines.with_uid(uid_of(object));
    if (known != nullptr && *known == machine) return;
    const std::string name = machine.name;
    machines.put(uid_of(object), name, std::move(machine));
    news.layout = true;
  };
  watch({"/api/v1/nodes"}, put, [this](Uid uid) { news.layout |= machines.drop(uid); });
}

void World::watch_storage() {
  for (const auto& [path, put] :
       {std::pair{"/api/v1/persistentvolumeclaims", &Storage::put_claim},
        {"/api/v1/persistentvolumes", &Storage::put_volume},
        {"/apis/storage.k8s.io/v1/storageclasses", &Storage::put_class}}) {
    watch(
        {path},
        [this, read = put](Field object) {
          (storage.*read)(object);
          news.storage = true;
        },
        [this](Uid uid) {
          storage.drop(uid);
          news.storage = true;
        });
  }
}

// A cluster before 1.34 has none of these.
void World::watch_devices() {
  for (const auto& [path, put] :
       {std::pair{"/apis/resource.k8s.io/v1/resourceslices", &Inventory::put_slice},
        {"/apis/resource.k8s.io/v1/deviceclasses", &Inventory::put_class},
        {"/apis/resource.k8s.io/v1alpha3/devicetaintrules", &Inventory::put_taint_rule}}) {
    watch(
        {path, false, true},
        [this, read = put](Field object) {
          (claims.inventory.*read)(object);
          news.layout = true;
        },
        [this](Uid uid) {
          claims.inventory.drop(uid);
          news.layout = true;
        });
  }
  watch(
      {"/apis/resource.k8s.io/v1/resourceclaims", false, true},
      [this](Field object) { claims.put(object, shadowing); },
      [this](Uid uid) { claims.drop(uid); });
}

void World::watch_owners() {
  for (const OwnerKind& kind : owner_kinds()) {
    const auto put = [this, &kind](Field object) {
      const bool added = known_owners_.insert(uid_of(object)).second;
      bool changed = owners.put(kind, object);
      if (!peer_choice->read.empty() && std::string_view(kind.kind) == "Job")
        changed |= peers.put_job(object);
      parked.put_owner(kind, object);
      news.new_owners |= added;
      if (changed && !added) news.owners_in.insert(object["metadata"]["namespace"].text());
    };
    const bool only_metadata = kind.only_metadata && !parked.concerns(kind);
    Informer& informer = watch({kind.path, only_metadata, true}, put, [this](Uid uid) {
      known_owners_.erase(uid);
      owners.drop(uid);
      peers.drop_job(uid);
      parked.drop(uid);
      news.deleted_owners.push_back(uid);
    });
    by_kind_.emplace(kind.kind, &informer);
  }
}

bool World::synced() const {
  return std::ranges::all_of(informers_, &Informer::synced) && peers_synced();
}

std::string World::trouble() const {
  for (const Informer& informer : informers_) {
    if (!informer.trouble().empty()) return informer.trouble();
  }
  return peers_trouble();
}

void World::look_for(const OwnerKind& kind) {
  for (const auto& [name, informer] : by_kind_) {
    if (name == kind.kind && !informer->served()) informer->look_again();
  }
}

void World::look_for_queues() {
  if (!of_queues_->served()) of_queues_->look_again();
}

}  // namespace allot::kube
