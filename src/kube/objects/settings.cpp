#include "kube/objects/settings.hpp"

#include "spec/config.hpp"
#include "spec/document.hpp"
#include "spec/nodes.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

void add_node_labels(const Value& node, Settings& settings) {
  check_node_keys(node);
  const Value* name = node.find("name");
  if (name == nullptr) node.fail("gives a node no name");
  for (const Value& entry : node.items) {
    if (entry.key == "labels") {
      settings.node_labels[read_name(*name)].merge(read_labels(entry));
    } else if (entry.key != "name" && !is_node_term(entry.key)) {
      entry.fail("cannot be set on Kubernetes, where nodes are discovered");
    }
  }
}

}  // namespace

Settings read_settings(const std::string& path) {
  Settings settings{read_document(path)};
  if (settings.document.kind == Value::Kind::null) settings.document.kind = Value::Kind::map;
  read_config(settings.document, Driver::kubernetes);
  if (const Value* nodes = settings.document.find("nodes")) {
    for (const Value& node : nodes->as_list()) add_node_labels(node, settings);
  }
  const Value* policy = settings.document.find("policy");
  if (const Value* timeout = policy ? stated(*policy, "volume_timeout") : nullptr) {
    settings.volume_timeout = read_duration(*timeout);
    if (!settings.volume_timeout.any()) timeout->fail("must be above zero");
  }
  return settings;
}

}  // namespace allot::kube
