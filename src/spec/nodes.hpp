#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/footprint.hpp"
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
  // As `read_target`, without a search among the nodes.
  Target target(const Value& value) const;

 private:
  Cluster* cluster_;
  TermsByNode* terms_;
  std::map<std::string, NodeId> ids_;
  Footprint footprint_{"the labels and hours of all nodes", 256};
};

}  // namespace allot
