#pragma once

#include <span>

#include "core/access.hpp"
#include "core/judge.hpp"
#include "core/supply.hpp"

namespace allot {

// A place for a job at its least size, and what must go for it.
struct Cleared {
  Placement placement;
  std::map<JobId, std::vector<std::size_t>> taken;  // indexes into their planned placements
  Harm harm;
  Harm worst_slot;
};

// The search that evictions, holds and gangs of unlike parts share: where does a job fit, if what
// the judge allows is taken away, and at what least harm? Nothing that is not needed is taken.
struct Clearing {
  const State* state;
  const Access* access;
  Judge* judge;
  const Variant* variant;
  bool at_once = false;            // only what is free now counts, not what is planned to be
  const Supply* supply = nullptr;  // without it, budgets are ignored
  const Closures* closed = nullptr;

  // Looks only at these nodes. Ties go to the earlier.
  std::optional<Cleared> solve(std::span<const NodeId> nodes) const;
  // Whether some replica could be put on the node.
  bool is_promising(NodeId node) const;
};

// A list of nodes without repeats. For a job with `within`, each brings the others of its domain.
class NodeList {
 public:
  NodeList(const Cluster& cluster, const Form& form)
      : form_(&form), listed_(cluster.nodes.size()) {}

  void add(NodeId node);
  void add(const Placement& placement) {
    for (const Replica& replica : placement) add(replica.node);
  }
  void add_all() {
    for (NodeId node = 0; node < listed_.size(); ++node) add(node);
  }
  std::size_t size() const { return nodes_.size(); }
  const std::vector<NodeId>& nodes() const { return nodes_; }

 private:
  const Form* form_;
  std::vector<bool> listed_;
  std::vector<NodeId> nodes_;
};

// Up to this many nodes, every search looks at all of them.
inline constexpr std::size_t small_cluster = 256;

// How many nodes a first search looks at.
std::size_t first_look(const Cluster& cluster, const Form& form);

}  // namespace allot
