#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/value.hpp"

namespace allot {

const std::vector<std::string>& node_keys();
void check_node_keys(const Value& entry);

// Adds the nodes that entries of a scenario describe.
class NodeReader {
 public:
  explicit NodeReader(Cluster& cluster) : cluster_(&cluster) {}
  void add(const Value& entry);

 private:
  Cluster* cluster_;
  std::set<std::string> names_;
};

}  // namespace allot
