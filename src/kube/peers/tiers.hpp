#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/cluster.hpp"

// Volcano's HyperNodes are a tree of switches. allot places gangs by node labels, so each node is
// given one for each tier, in allot's own books only.
namespace allot::kube {

class PeerCatalog;

// The tiers that there are, each with its name if it has one.
std::map<std::int64_t, std::string> tiers_of(const PeerCatalog& catalog);
// Its value is the node's highest HyperNode of that tier or a lower one.
std::string tier_label(std::int64_t tier);
void add_tier_labels(const PeerCatalog& catalog, std::vector<Node>& nodes);

}  // namespace allot::kube
