#include "importers/local_queues.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "importers/flavors.hpp"
#include "kube/base/selectors.hpp"

namespace allot::importers {
namespace {

constexpr const char* name_label = "kubernetes.io/metadata.name";

void note_local_queue_rest(const Manifest& local, Notes& notes) {
  if (is_set(field(local.spec(), {"fairSharing"}))) {
    notes.drop(local, "spec.fairSharing",
               "within a queue, the namespace with the fewest GPUs in use goes first");
  }
  // The scheduler reads the LocalQueue itself, and so its `stopPolicy`.
  notes.drop_others(local, local.spec(), "spec", {"clusterQueue", "fairSharing", "stopPolicy"});
}

// Those that it lists by name.
std::set<std::string> named_in(const kube::LabelSelector& selector) {
  for (const kube::Requirement& test : selector.requirements) {
    if (test.key == name_label && test.op == "In") return {test.values.begin(), test.values.end()};
  }
  return {};
}

}  // namespace

LocalQueues::LocalQueues(const Manifests& manifests, Notes& notes) : notes_(&notes) {
  std::set<std::string> cluster_queues;
  for (const Manifest* queue : manifests.all(kueue_group, "ClusterQueue"))
    cluster_queues.insert(queue->name);
  for (const Manifest* local : manifests.all(kueue_group, "LocalQueue")) {
    const std::string target = text_at(local->spec(), {"clusterQueue"});
    users_[target].insert(local->space.empty() ? "default" : local->space);
    if (local->space.empty())
      notes.add(*local, "it names no namespace, and is taken to be in default");
    if (!cluster_queues.contains(target))
      notes.add(*local, "its ClusterQueue " + target + " was not given, so its jobs will wait");
    note_local_queue_rest(*local, notes);
  }
  for (const Manifest& space : manifests.everything()) {
    if (space.kind == "Namespace")
      spaces_[space.name] = labels_in(field(space.object, {"metadata", "labels"}));
  }
}

std::set<std::string> LocalQueues::namespaces_of(const Manifest& cluster_queue) const {
  const Value& stated = field(cluster_queue.spec(), {"namespaceSelector"});
  notes_->drop_others(cluster_queue, stated, "spec.namespaceSelector",
                      {"matchLabels", "matchExpressions"});
  const Json json = to_json(stated);
  const kube::LabelSelector selector = kube::read_label_selector(kube::Field(json));
  const auto users = users_.find(cluster_queue.name);
  std::set<std::string> spaces = users == users_.end() ? named_in(selector) : users->second;
  if (spaces.empty() && !selector.requirements.empty()) {
    for (const auto& [name, labels] : spaces_) spaces.insert(name);
  }
  bool unjudged = false;
  std::erase_if(spaces, [&](const std::string& name) {
    const auto given = spaces_.find(name);
    Labels labels = given == spaces_.end() ? Labels{} : given->second;
    labels[name_label] = name;
    return std::ranges::any_of(selector.requirements, [&](const kube::Requirement& test) {
      const bool known = given != spaces_.end() || test.key == name_label;
      unjudged |= !known;
      return known && !kube::LabelSelector{{test}, false}.matches(labels);
    });
  });
  if (unjudged) {
    notes_->drop(cluster_queue, "spec.namespaceSelector",
                 "its Namespaces were not given, so all that have a LocalQueue to it may use it");
  }
  if (!is_set(stated)) {
    notes_->add(
        cluster_queue,
        "spec.namespaceSelector is unset, which to Kueue is no namespace; it is taken as {}");
  } else if (spaces.empty() && !selector.requirements.empty()) {
    notes_->drop(cluster_queue, "spec.namespaceSelector",
                 "no namespace that was given passes it, so the queue is open to all; list its "
                 "`namespaces`");
  }
  if (!spaces.empty())
    notes_->add(
        "`namespaces` are those of today's LocalQueues and selectors; add later ones by hand. "
        "In allot sim they are users, and for one server --for-server leaves them out");
  return spaces;
}

}  // namespace allot::importers
