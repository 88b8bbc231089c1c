#include "kube/dra/writing.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "os/crypto.hpp"

namespace allot::kube::dra {
namespace {

// Leaves out what is empty, as the API does.
void put(Json& object, const char* key, Json value) {
  if (!value.empty()) object[key] = std::move(value);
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

Json result_json(const Pick& pick, const Allocation::Result& result) {
  const Device& device = *pick.candidate->device;
  Json json{{"request", pick.option->name},
            {"driver", device.subject.driver},
            {"pool", device.pool()},
            {"device", device.name}};
  if (result.admin) json["adminAccess"] = true;
  // The controller that evicts pods from tainted devices looks for them here.
  put(json, "tolerations", Document(pick.option->tolerations_json).root().json());
  if (result.shared) json["shareID"] = random_uuid();
  for (const auto& [name, amount] : result.consumed) json["consumedCapacity"][name] = amount.text();
  return json;
}

Json config_json(const char* source, const std::vector<std::string>& requests,
                 const Config& config) {
  Json json{{"source", source}};
  put(json, "requests", requests);
  put(json, "opaque", Json::parse(config.opaque_json));
  return json;
}

// The classes' come first, because a driver lets later ones override.
Json configs_json(const Catalog& catalog, const ClaimSpec& spec, std::span<const Pick> picks) {
  std::vector<const Option*> chosen;
  std::vector<std::string> classes;
  for (const Pick& pick : picks) {
    if (chosen.empty() || chosen.back() != pick.option) chosen.push_back(pick.option);
    if (std::ranges::count(classes, pick.option->device_class) == 0)
      classes.push_back(pick.option->device_class);
  }
  Json configs = Json::array();
  for (const std::string& name : classes) {
    std::vector<std::string> requests;
    for (const Option* option : chosen) {
      if (option->device_class == name) requests.push_back(option->name);
    }
    for (const Config& config : catalog.find_class(name)->configs)
      configs.push_back(config_json("FromClass", requests, config));
  }
  for (const Config& config : spec.configs) {
    const auto applies = [&](const Option* option) { return option->named_in(config.requests); };
    if (config.requests.empty() || std::ranges::any_of(chosen, applies))
      configs.push_back(config_json("FromClaim", config.requests, config));
  }
  return configs;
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
    if (!device.reach->node.empty() || device.binds_to_node) return only_node(node);
    for (const NodeSelector::Term& term : device.reach->selector.terms) {
      add_new(all.labels, term.labels);
      add_new(all.names, term.names);
    }
  }
  if (all.labels.empty() && all.names.empty()) return {};
  return {{all}};
}

Json requirements_json(const std::vector<Requirement>& requirements) {
  Json list = Json::array();
  for (const Requirement& requirement : requirements) {
    list.push_back({{"key", requirement.key}, {"operator", requirement.op}});
    put(list.back(), "values", requirement.values);
  }
  return list;
}

Json nodes_json(const NodeSelector& nodes) {
  Json json;
  for (const NodeSelector::Term& term : nodes.terms) {
    Json& written = json["nodeSelectorTerms"].emplace_back(Json::object());
    put(written, "matchExpressions", requirements_json(term.labels));
    put(written, "matchFields", requirements_json(term.names));
  }
  return json;
}

}  // namespace

Allocation write_allocation(const Catalog& catalog, const ClaimSpec& spec,
                            std::span<const Pick> picks, const std::string& node) {
  Allocation allocation{nodes_of(picks, node)};
  Json devices = Json::object();
  for (const Pick& pick : picks)
    devices["results"].push_back(
        result_json(pick, allocation.results.emplace_back(result_of(pick))));
  put(devices, "config", configs_json(catalog, spec, picks));
  Json json{{"devices", std::move(devices)}};
  put(json, "nodeSelector", nodes_json(allocation.nodes));
  allocation.json = dump(json);
  return allocation;
}

}  // namespace allot::kube::dra
