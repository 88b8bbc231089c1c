#pragma once

#include <vector>

#include "kube/dra/catalog.hpp"
#include "kube/dra/inventory.hpp"

// What claims ask of the cluster as a whole, whatever is taken.
namespace allot::kube::dra {

// A fault that shows without looking at any device, if it has one.
ClaimFault plain_fault(const Catalog& catalog, const ClaimSpec& spec);
// As Inventory::fault_of and Inventory::demands_of. Both may read every device.
ClaimFault find_fault(const Catalog& catalog, const ClaimSpec& spec);
std::vector<Demand> find_demands(const Catalog& catalog, Inventory::Specs specs);

}  // namespace allot::kube::dra
