#pragma once

#include "accounts/accounts.hpp"
#include "spec/json.hpp"

// What `allot report capacity` says of the present. docs/reports.md has the fields.
namespace allot {

// `gpus`, `shortages`, `oversubscribed` and `headroom`.
Json prospects(const Accounts& accounts);
// shortages.cpp: what keeps free GPUs from the jobs that wait, and where.
Json shortages(const Accounts& accounts);

// The value of the node's label `rack`, or of one that ends in `/rack`; empty if it has none.
std::string rack_of(const Node& node);
Json gpus_to_json(GpuUnits gpus);

}  // namespace allot
