#include "kube/objects/storage.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::kube {
namespace {

VolumeTerms read_terms(Field object, Field amounts) {
  const Field spec = object["spec"];
  const Field old_class =
      object["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
  return {(old_class.present() ? old_class : spec["storageClassName"]).text(),
          spec["accessModes"].texts(), spec["volumeMode"].text(), read_amounts(amounts)["storage"]};
}

// Before node affinity, volumes told their zones by labels.
NodeSelector reach_by_labels(const Labels& labels) {
  NodeSelector::Term term;
  for (const char* key : {"topology.kubernetes.io/zone", "topology.kubernetes.io/region"}) {
    if (labels.contains(key)) term.labels.push_back({key, "In", split(labels.at(key), "_")});
  }
  return term.labels.empty() ? NodeSelector{} : NodeSelector{{term}};
}

bool suits(const Volume& volume, const VolumeClaim& claim) {
  const VolumeTerms& has = volume.terms;
  const VolumeTerms& asks = claim.terms;
  const auto offered = [&](const std::string& mode) {
    return std::ranges::count(has.access_modes, mode) > 0;
  };
  return volume.available && volume.claim.empty() && !volume.meta.deleting &&
         has.storage_class == asks.storage_class && has.volume_mode == asks.volume_mode &&
         has.bytes >= asks.bytes && std::ranges::all_of(asks.access_modes, offered) &&
         (claim.selector.absent || claim.selector.matches(volume.meta.labels));
}

}  // namespace

void Storage::put_claim(Field object) {
  const Field spec = object["spec"];
  const Field annotations = object["metadata"]["annotations"];
  const Meta meta = read_meta(object);
  const std::string& volume = spec["volumeName"].text();
  const bool completed = annotations["pv.kubernetes.io/bind-completed"].present() ||
                         object["status"]["phase"].text() == "Bound";
  claims_.put(meta.uid, meta.full_name(),
              {meta, read_terms(object, spec["resources"]["requests"]),
               read_label_selector(spec["selector"]), volume, completed && !volume.empty(),
               annotations[selected_node_key].text()});
}

void Storage::put_volume(Field object) {
  const Field spec = object["spec"];
  const Meta meta = read_meta(object);
  const Field claim = spec["claimRef"];
  NodeSelector nodes = read_node_selector(spec["nodeAffinity"]["required"]);
  if (nodes.terms.empty()) nodes = reach_by_labels(meta.labels);
  volumes_.put(meta.uid, meta.name,
               {meta, read_terms(object, spec["capacity"]), std::move(nodes),
                claim.present() ? claim["namespace"].text() + "/" + claim["name"].text() : "",
                object["status"]["phase"].text() == "Available"});
}

void Storage::put_class(Field object) {
  Class read{object["volumeBindingMode"].text() == "WaitForFirstConsumer",
             object["provisioner"].text() != "kubernetes.io/no-provisioner"};
  for (const Field topology : object["allowedTopologies"].items()) {
    NodeSelector::Term& term = read.nodes.terms.emplace_back();
    for (const Field label : topology["matchLabelExpressions"].items())
      term.labels.push_back({label["key"].text(), "In", label["values"].texts()});
  }
  classes_.put(uid_of(object), object["metadata"]["name"].text(), read);
}

void Storage::drop(const std::string& uid) {
  if (!claims_.drop(uid) && !volumes_.drop(uid)) classes_.drop(uid);
}

std::vector<const Volume*> Storage::volumes_for(const VolumeClaim& claim,
                                                const std::set<std::string>& kept) const {
  const std::string name = claim.meta.full_name();
  std::vector<const Volume*> suiting;
  const Volume* its_own = nullptr;
  volumes_.for_each([&](const Volume& volume) {
    if (volume.claim == name && volume.available) its_own = &volume;
    if (suits(volume, claim) && !kept.contains(volume.meta.name)) suiting.push_back(&volume);
  });
  return its_own ? std::vector{its_own} : suiting;
}

const Volume* Storage::volume_for(const VolumeClaim& claim, const Machine& node,
                                  const std::set<std::string>& kept) const {
  const Volume* best = nullptr;
  if (!claim.selected_node.empty()) return best;
  for (const Volume* volume : volumes_for(claim, kept)) {
    if (volume->nodes.matches(node.name, node.labels) &&
        (best == nullptr || volume->terms.bytes < best->terms.bytes))
      best = volume;
  }
  return best;
}

bool Storage::can_provision(const VolumeClaim& claim, const Machine& node) const {
  if (!claim.selected_node.empty()) return claim.selected_node == node.name;
  const Class* maker = classes_.find(claim.terms.storage_class);
  return maker != nullptr && maker->provisions && maker->nodes.matches(node.name, node.labels);
}

// Returns a problem, if there is one.
std::string Storage::add_unbound(const VolumeClaim& claim, const std::set<std::string>& kept,
                                 Reach& reach) const {
  const Class* maker = classes_.find(claim.terms.storage_class);
  if (maker == nullptr || !maker->waits || !claim.volume.empty()) return "is not bound yet";
  reach.unbound.push_back(&claim);
  if (!claim.selected_node.empty()) {
    reach.limits.emplace_back("the node selected for its volume", only_node(claim.selected_node));
    return "";
  }
  if (maker->provisions && maker->nodes.terms.empty()) return "";
  NodeSelector nodes = maker->provisions ? maker->nodes : NodeSelector{};
  for (const Volume* volume : volumes_for(claim, kept)) {
    if (volume->nodes.terms.empty()) return "";
    nodes.terms.insert(nodes.terms.end(), volume->nodes.terms.begin(), volume->nodes.terms.end());
  }
  if (nodes.terms.empty()) return "suits no available volume, and its class makes none";
  reach.limits.emplace_back("the volumes of class " + claim.terms.storage_class, std::move(nodes));
  return "";
}

Storage::Reach Storage::reach_of(const Pod& pod, const std::set<std::string>& kept) const {
  Reach reach;
  const auto add = [&](const std::string& name) -> std::string {
    const VolumeClaim* claim = claims_.find(pod.meta.space + "/" + name);
    if (claim == nullptr) return "does not exist";
    if (claim->meta.deleting) return "is being deleted";
    if (std::ranges::count(pod.made_volume_claims, name) > 0 &&
        claim->meta.owner.uid != pod.meta.uid)
      return "was not made for this pod";
    if (!claim->bound) return add_unbound(*claim, kept, reach);
    const Volume* volume = volumes_.find(claim->volume);
    if (volume == nullptr) return "is bound to " + claim->volume + ", which does not exist";
    if (!volume->nodes.terms.empty())
      reach.limits.emplace_back("its volume's node affinity", volume->nodes);
    return "";
  };
  for (const std::string& name : pod.volume_claims) {
    if (const std::string problem = add(name); !problem.empty())
      return {join({"its PersistentVolumeClaim", name, problem}, " ")};
  }
  return reach;
}

}  // namespace allot::kube
