#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/node_terms.hpp"
#include "spec/value.hpp"

namespace allot {

const std::vector<std::string>& node_keys();
void check_node_keys(const Value& entry);

// A node, or one of its GPUs as in "n-2:5". REQUIRES: the cluster has a node.
Target read_target(const Value& value, const Cluster& cluster);

// Adds the nodes that entries of a scenario describe.
class NodeReader {
 public:
  NodeReader(Cluster& cluster, TermsByNode& terms) : cluster_(&cluster), terms_(&terms) {}
  void add(const Value& entry);

 private:
  Cluster* cluster_;
  TermsByNode* terms_;
  std::set<std::string> names_;
};

}  // namespace allot
