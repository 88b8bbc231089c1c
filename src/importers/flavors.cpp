#include "importers/flavors.hpp"

#include <algorithm>

#include "kube/objects/pod.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"

namespace allot::importers {
namespace {

// The label by which allot itself tells a node's model.
bool is_product_label(const std::string& label) { return label.ends_with("/gpu.product"); }

std::string product_in(const Labels& labels) {
  for (const auto& [label, value] : labels) {
    if (is_product_label(label)) return value;
  }
  return "";
}

// Empty unless its nodes were given, and have one model.
std::string product_of_nodes(const Labels& selector, const Manifests& manifests) {
  std::set<std::string> products;
  for (const Manifest& node : manifests.everything()) {
    if (node.kind != "Node") continue;
    const Labels labels = labels_in(field(node.object, {"metadata", "labels"}));
    if (std::ranges::includes(labels, selector)) products.insert(product_in(labels));
  }
  products.erase("");
  return products.size() == 1 ? *products.begin() : "";
}

// As in "nvidia-tesla-t4".
std::string known_model_in(const Labels& labels) {
  for (const auto& [label, value] : labels) {
    for (std::string word : split(value, "-_.")) {
      if (!known_memory(word).any()) continue;
      for (char& letter : word) letter = static_cast<char>(std::toupper(letter & 0xff));
      return word;
    }
  }
  return "";
}

std::string model_of(const Manifest& flavor, const Labels& labels, const Manifests& manifests,
                     Notes& notes) {
  if (labels.empty() || !product_in(labels).empty()) return product_in(labels);
  std::string model = product_of_nodes(labels, manifests);
  if (model.empty()) model = known_model_in(labels);
  if (!model.empty()) {
    notes.add(flavor, "spec.nodeLabels is taken to mean the GPU model " + model +
                          ", which allot finds in a node's label nvidia.com/gpu.product");
  }
  return model;
}

void note_flavor_rest(const Manifest& flavor, Notes& notes) {
  const Value& spec = flavor.spec();
  if (is_set(field(spec, {"tolerations"})))
    notes.drop(flavor, "spec.tolerations", "allot adds none to pods; give them their own");
  if (is_set(field(spec, {"nodeTaints"})))
    notes.drop(flavor, "spec.nodeTaints", "only the taints that nodes really have keep pods off");
  // A pod names a topology's levels by their node labels, which is all that allot needs.
  notes.drop_others(flavor, spec, "spec",
                    {"nodeLabels", "tolerations", "nodeTaints", "topologyName"});
}

// Sums a holder's flavors, resource by resource.
class Sums {
 public:
  Sums(const Manifest& holder, Notes& notes) : holder_(&holder), notes_(&notes) {}

  void add(const Value& resource, const std::string& flavor, const std::string& model) {
    notes_->drop_others(*holder_, resource, "spec.resourceGroups.flavors.resources",
                        {"name", "nominalQuota", "borrowingLimit", "lendingLimit"});
    const std::string name = text_at(resource, {"name"});
    if (name.empty()) resource.fail("has no name");
    const std::string key = key_of_resource(name);
    if (const int sevenths = kube::sevenths_of(name); sevenths > 0) {
      notes_->add(*holder_, "the quota of " + name + " is added to its GPUs, at " +
                                std::to_string(sevenths) + "/7 of a GPU a slice");
      add_to("gpus", resource, sevenths);
      return;
    }
    if (key.empty()) {
      notes_->drop(*holder_, "the quota of " + name, "allot's quotas are of GPUs, CPUs and memory");
      return;
    }
    add_to(key, resource);
    const bool by_model = key == "gpus" && !model.empty();
    if (by_model) add_to(model, resource);
    if (key == "gpus" && std::ranges::count(sums_.models, model) == 0)
      sums_.models.push_back(model);
    flavors_[by_model ? model : key].push_back(flavor);
  }

  Holdings take() {
    for (const auto& [key, names] : flavors_) {
      if (names.size() > 1)
        notes_->add(*holder_,
                    "the " + key + " of the flavors " + join(names, ", ") + " are pooled");
    }
    std::erase_if(sums_.borrowing, [&](const auto& sum) { return unbounded_.contains(sum.first); });
    std::erase_if(sums_.lending, [&](const auto& sum) { return !withheld_.contains(sum.first); });
    if (std::ranges::count(sums_.models, "") > 0) sums_.models.clear();
    return std::move(sums_);
  }

 private:
  void add_to(const std::string& key, const Value& resource, int sevenths = 7) {
    const auto read = [&](const Value& amount) {
      return (read_amount(amount, key) * sevenths + 6) / 7;
    };
    const Value& nominal = field(resource, {"nominalQuota"});
    if (!is_set(nominal)) resource.fail("has no nominalQuota");
    const Value& borrowing = field(resource, {"borrowingLimit"});
    const Value& lending = field(resource, {"lendingLimit"});
    sums_.nominal[key] += read(nominal);
    sums_.borrowing[key] += is_set(borrowing) ? read(borrowing) : 0;
    sums_.lending[key] += read(is_set(lending) ? lending : nominal);
    if (!is_set(borrowing)) unbounded_.insert(key);
    if (is_set(lending)) withheld_.insert(key);
  }

  const Manifest* holder_;
  Notes* notes_;
  Holdings sums_;
  std::set<std::string> unbounded_;
  std::set<std::string> withheld_;
  std::map<std::string, std::vector<std::string>> flavors_;  // that add to each key
};

}  // namespace

Labels labels_in(const Value& map) {
  Labels labels;
  for (const Value& entry : map.as_map()) labels[entry.key] = is_set(entry) ? entry.as_text() : "";
  return labels;
}

Flavors::Flavors(const Manifests& manifests, Notes& notes) : notes_(&notes) {
  for (const Manifest* flavor : manifests.all(kueue_group, "ResourceFlavor")) {
    const Labels labels = labels_in(field(flavor->spec(), {"nodeLabels"}));
    flavors_[flavor->name] = {labels, model_of(*flavor, labels, manifests, notes)};
    note_flavor_rest(*flavor, notes);
  }
}

Holdings Flavors::holdings_of(const Manifest& holder) const {
  Sums sums(holder, *notes_);
  std::vector<const Flavor*> used;
  for (const Value& group : field(holder.spec(), {"resourceGroups"}).as_list()) {
    notes_->drop_others(holder, group, "spec.resourceGroups", {"coveredResources", "flavors"});
    for (const Value& entry : field(group, {"flavors"}).as_list()) {
      used.push_back(&flavor_of(holder, entry));
      for (const Value& resource : field(entry, {"resources"}).as_list())
        sums.add(resource, text_at(entry, {"name"}), used.back()->model);
    }
  }
  Holdings holdings = sums.take();
  holdings.selector = common_labels(holder, used);
  return holdings;
}

const Flavors::Flavor& Flavors::flavor_of(const Manifest& holder, const Value& entry) const {
  static const Flavor any_node;
  notes_->drop_others(holder, entry, "spec.resourceGroups.flavors", {"name", "resources"});
  const std::string name = text_at(entry, {"name"});
  if (const auto found = flavors_.find(name); found != flavors_.end()) return found->second;
  notes_->add(holder, "the ResourceFlavor " + name + " was not given, and is taken for any node");
  return any_node;
}

Labels Flavors::common_labels(const Manifest& holder,
                              const std::vector<const Flavor*>& used) const {
  Labels common = used.empty() ? Labels{} : used[0]->labels;
  for (const Flavor* flavor : used) {
    std::erase_if(common, [&](const auto& label) {
      return label.second.empty() || kube::value_of(flavor->labels, label.first) != label.second;
    });
  }
  const auto is_lost = [&](const Flavor* flavor) {
    return flavor->model.empty() && flavor->labels != common;
  };
  if (std::ranges::any_of(used, is_lost)) {
    notes_->drop(holder, "its flavors' spec.nodeLabels",
                 "they differ, and allot tells flavors apart only by GPU model");
  }
  return common;
}

}  // namespace allot::importers
