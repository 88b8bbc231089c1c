#include "kube/dra/writing.hpp"

#include <algorithm>

#include "os/crypto.hpp"

namespace allot::kube::dra {
namespace {

// The items of a JSON array or object, which are JSON already.
class Items {
 public:
  Items& add(const std::string& item) {
    text_ += text_.empty() ? "" : ",";
    text_ += item;
    return *this;
  }
  // Leaves out what is empty, as the API does. The key needs no escapes.
  Items& add(const std::string& key, const std::string& value) {
    return value.empty() || value == "[]" || value == "{}" ? *this : add('"' + key + "\":" + value);
  }
  std::string array() const { return "[" + text_ + "]"; }
  std::string object() const { return "{" + text_ + "}"; }

 private:
  std::string text_;
};

std::string strings(const std::vector<std::string>& texts) {
  Items items;
  for (const std::string& text : texts) items.add(json_string(text));
  return items.array();
}

// Version 4. It must differ from those of every other scheduler and of allot's earlier runs.
std::string random_uuid() {
  std::string uuid = random_hex(16);
  uuid[12] = '4';
  uuid[16] = '8';
  for (const std::size_t dash : {8U, 13U, 18U, 23U}) uuid.insert(dash, "-");
  return uuid;
}

Allocation::Result result_of(const Pick& pick) {
  const Device& device = *pick.candidate->device;
  Allocation::Result result{device.id, pick.option->admin, device.subject.shareable};
  for (std::size_t at = 0; at < pick.candidate->consumed.size(); ++at)
    result.consumed.emplace(device.capacities[at].name, pick.candidate->consumed[at]);
  return result;
}

std::string result_json(const Pick& pick, const Allocation::Result& result) {
  const Device& device = *pick.candidate->device;
  Items consumed;
  for (const auto& [name, amount] : result.consumed)
    consumed.add(json_string(name) + ":" + json_string(amount.text()));
  return Items()
      .add("request", json_string(pick.option->name))
      .add("driver", json_string(device.subject.driver))
      .add("pool", json_string(device.pool()))
      .add("device", json_string(device.name))
      .add("adminAccess", result.admin ? "true" : "")
      // The controller that evicts pods from tainted devices looks for them here.
      .add("tolerations", pick.option->tolerations_json)
      .add("shareID", result.shared ? json_string(random_uuid()) : "")
      .add("consumedCapacity", consumed.object())
      .object();
}

std::string config_json(const char* source, const std::vector<std::string>& requests,
                        const Config& config) {
  return Items()
      .add("source", json_string(source))
      .add("requests", strings(requests))
      .add("opaque", config.opaque_json)
      .object();
}

// The classes' come first, because a driver lets later ones override.
std::string configs_json(const Catalog& catalog, const ClaimSpec& spec,
                         std::span<const Pick> picks) {
  std::vector<const Option*> chosen;
  std::vector<std::string> classes;
  for (const Pick& pick : picks) {
    if (chosen.empty() || chosen.back() != pick.option) chosen.push_back(pick.option);
    if (std::ranges::count(classes, pick.option->device_class) == 0)
      classes.push_back(pick.option->device_class);
  }
  Items configs;
  for (const std::string& name : classes) {
    std::vector<std::string> requests;
    for (const Option* option : chosen) {
      if (option->device_class == name) requests.push_back(option->name);
    }
    for (const Config& config : catalog.find_class(name)->configs)
      configs.add(config_json("FromClass", requests, config));
  }
  for (const Config& config : spec.configs) {
    const auto applies = [&](const Option* option) { return option->named_in(config.requests); };
    if (config.requests.empty() || std::ranges::any_of(chosen, applies))
      configs.add(config_json("FromClaim", config.requests, config));
  }
  return configs.array();
}

void add_new(std::vector<Requirement>& known, const std::vector<Requirement>& more) {
  for (const Requirement& requirement : more) {
    if (std::ranges::count(known, requirement) == 0) known.push_back(requirement);
  }
}

// Where all the devices can be used. The API allows a slice's selector only one term.
NodeSelector nodes_of(std::span<const Pick> picks, const std::string& node) {
  NodeSelector::Term all;
  for (const Pick& pick : picks) {
    const Device& device = *pick.candidate->device;
    if (!device.reach->node.empty() || device.binds_to_node) {
      all = {.names = {{"metadata.name", "In", {node}}}};
      break;
    }
    for (const NodeSelector::Term& term : device.reach->selector.terms) {
      add_new(all.labels, term.labels);
      add_new(all.names, term.names);
    }
  }
  if (all.labels.empty() && all.names.empty()) return {};
  return {{all}};
}

std::string requirements_json(const std::vector<Requirement>& requirements) {
  Items items;
  for (const Requirement& requirement : requirements) {
    items.add(Items()
                  .add("key", json_string(requirement.key))
                  .add("operator", json_string(requirement.op))
                  .add("values", strings(requirement.values))
                  .object());
  }
  return items.array();
}

std::string nodes_json(const NodeSelector& nodes) {
  Items terms;
  for (const NodeSelector::Term& term : nodes.terms) {
    terms.add(Items()
                  .add("matchExpressions", requirements_json(term.labels))
                  .add("matchFields", requirements_json(term.names))
                  .object());
  }
  return Items().add("nodeSelectorTerms", terms.array()).object();
}

}  // namespace

Allocation write_allocation(const Catalog& catalog, const ClaimSpec& spec,
                            std::span<const Pick> picks, const std::string& node) {
  Allocation allocation{nodes_of(picks, node)};
  Items results;
  for (const Pick& pick : picks)
    results.add(result_json(pick, allocation.results.emplace_back(result_of(pick))));
  const std::string devices = Items()
                                  .add("results", results.array())
                                  .add("config", configs_json(catalog, spec, picks))
                                  .object();
  allocation.json = Items()
                        .add("\"devices\":" + devices)
                        .add("nodeSelector", nodes_json(allocation.nodes))
                        .object();
  return allocation;
}

}  // namespace allot::kube::dra
