#include "spec/config.hpp"

#include "spec/nodes.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

Config read_config(const Value& document, Driver driver) {
  document.check_keys({"defaults", "policy", "nodes", "jobs", "events", "until", "expect"},
                      {"queues", "admins", "prices", "power"});
  for (const char* key : {"jobs", "events", "until", "expect"}) {
    const Value* entry = document.find(key);
    if (entry && driver == Driver::server) entry->fail("has a meaning only in allot sim");
  }
  Config config;
  if (const Value* defaults = document.find("defaults"))
    config.defaults = read_job(*defaults, {}, driver);
  if (const Value* policy = document.find("policy")) {
    policy->check_keys({"half_life"},
                       {"hold_after", "hold_limit", "min_runtime", "goal", "outsiders"});
    if (const Value* half_life = policy->find("half_life")) {
      config.half_life = read_duration(*half_life);
      if (!config.half_life.any()) half_life->fail("must be above zero");
    }
  }
  return config;
}

Labels read_machine_labels(const Value& document, const std::string& machine) {
  Labels labels;
  const Value* nodes = document.find("nodes");
  if (nodes == nullptr) return labels;
  for (const Value& node : nodes->as_list()) {
    check_node_keys(node);
    if (node.find("name") == nullptr) node.fail("gives a node no name");
    for (const Value& entry : node.items) {
      if (entry.key == "labels") {
        labels.merge(read_labels(entry));
      } else if (entry.key != "name") {
        entry.fail("cannot be set on a server, which discovers its hardware");
      } else if (read_name(entry) != machine) {
        entry.fail("is not this machine, which is called " + in_quotes(machine));
      }
    }
  }
  return labels;
}

}  // namespace allot
