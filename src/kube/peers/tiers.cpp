#include "kube/peers/tiers.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "kube/base/selectors.hpp"
#include "kube/peers/catalog.hpp"

namespace allot::kube {
namespace {

using Places = std::set<std::size_t>;                // nodes, by index
using Indexes = std::map<std::string, std::size_t>;  // by name

void add_nodes(Field selector, const std::vector<Node>& nodes, const Indexes& indexes,
               Places& places) {
  if (const Field exact = selector["exactMatch"]; exact.present()) {
    if (const auto found = indexes.find(exact["name"].text()); found != indexes.end())
      places.insert(found->second);
    return;
  }
  const Field pattern = selector["regexMatch"]["pattern"];
  const RE2 regex(pattern.text(), RE2::Quiet);
  const LabelSelector labels = read_label_selector(selector["labelMatch"]);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (pattern.present() ? RE2::PartialMatch(nodes[node].name, regex)
                          : labels.matches(nodes[node].labels))
      places.insert(node);
  }
}

Places places_of(Field spec, const std::vector<Node>& nodes, const Indexes& indexes,
                 const std::map<std::string, Places>& below) {
  Places places;
  for (const Field member : spec["members"].items()) {
    const auto lower = below.find(member["selector"]["exactMatch"]["name"].text());
    if (member["type"].text() == "Node") {
      add_nodes(member["selector"], nodes, indexes, places);
    } else if (lower != below.end()) {
      places.insert(lower->second.begin(), lower->second.end());
    }
  }
  return places;
}

}  // namespace

std::map<std::int64_t, std::string> tiers_of(const PeerCatalog& catalog) {
  std::map<std::int64_t, std::string> tiers;
  for (const auto& [name, object] : catalog.all(PeerKind::hyper_node)) {
    std::string& tier_name = tiers[object["spec"]["tier"].integer()];
    if (tier_name.empty()) tier_name = object["spec"]["tierName"].text();
  }
  return tiers;
}

std::string tier_label(std::int64_t tier) {
  return "topology.volcano.sh/tier-" + std::to_string(tier);
}

// From the lowest tier up, so a HyperNode's members are known before it and a ring does no harm.
void add_tier_labels(const PeerCatalog& catalog, std::vector<Node>& nodes) {
  const std::map<std::string, Field> all = catalog.all(PeerKind::hyper_node);
  if (all.empty()) return;
  Indexes indexes;
  for (std::size_t node = 0; node < nodes.size(); ++node) indexes[nodes[node].name] = node;
  std::map<std::string, Places> below;
  std::map<std::size_t, std::string> highest;
  for (const auto& [tier, tier_name] : tiers_of(catalog)) {
    for (const auto& [name, object] : all) {
      if (object["spec"]["tier"].integer() != tier) continue;
      Places places = places_of(object["spec"], nodes, indexes, below);
      for (const std::size_t node : places) highest[node] = name;
      below[name] = std::move(places);
    }
    for (const auto& [node, name] : highest) nodes[node].labels[tier_label(tier)] = name;
  }
}

}  // namespace allot::kube
