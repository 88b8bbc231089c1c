#pragma once

#include <span>
#include <string>

#include "kube/dra/search.hpp"

namespace allot::kube::dra {

// One claim's allocation as kube-scheduler writes it, from its picks in the order of its requests.
Allocation write_allocation(const Catalog& catalog, const ClaimSpec& spec,
                            std::span<const Pick> picks, const std::string& node);

}  // namespace allot::kube::dra
