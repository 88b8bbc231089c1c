#pragma once

#include <string>
#include <vector>

#include "host/gpu/access.hpp"
#include "host/gpu/inventory.hpp"
#include "host/grants.hpp"

namespace allot {

// What has been made ready for one replica.
struct Outfit {
  std::string enforced;  // empty if it has no GPU
  std::string mig_uuid;
  std::vector<DeviceNumber> mig_nodes;
  std::vector<std::string> variables;
  std::string mps_folder;
};

// The GPUs' own device nodes.
DeviceRules rules_for_grants(const Grants& grants, const Inventory& inventory);
// Puts an attempt's outfits together. `filtered`: it is behind a device filter.
GpuAccess access_for(const Grants& grants, const std::vector<Outfit>& outfits,
                     const Inventory& inventory, bool filtered);

}  // namespace allot
