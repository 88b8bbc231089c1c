#pragma once

#include <string>

#include "core/cluster.hpp"
#include "host/gpu/inventory.hpp"

namespace allot {

std::string machine_name();

// This machine as a cluster of one node. Its disk is what is free where `scratch` is.
Cluster describe_machine(const Inventory& inventory, Labels labels, const std::string& scratch);

}  // namespace allot
