#include "host/gpu/outfit.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "host/gpu/devices.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::set<std::size_t> indexes_of(const Grants& grants) {
  std::set<std::size_t> indexes;
  for (const Grant& grant : grants) {
    for (const GpuGrant& gpu : grant.gpus) indexes.insert(gpu.index);
  }
  return indexes;
}

// A gang is as well held as its weakest replica.
std::string weakest(const std::vector<Outfit>& outfits) {
  constexpr auto levels =
      std::to_array<std::string_view>({"none", "watched", "capped", "mig", "whole"});
  for (const std::string_view level : levels) {
    if (std::ranges::count(outfits, level, &Outfit::enforced) > 0) return std::string(level);
  }
  return "none";
}

}  // namespace

DeviceRules rules_for_grants(const Grants& grants, const Inventory& inventory) {
  const std::set<std::size_t> indexes = indexes_of(grants);
  if (indexes.empty() || inventory.pretend) return no_gpu_devices();
  std::vector<unsigned> minors;
  for (const std::size_t index : indexes) {
    if (const std::optional<unsigned> number = inventory.gpus[index].minor)
      minors.push_back(*number);
  }
  return rules_for(minors);
}

GpuAccess access_for(const Grants& grants, const std::vector<Outfit>& outfits,
                     const Inventory& inventory, bool filtered) {
  GpuAccess access{inventory.pretend ? "none" : weakest(outfits),
                   rules_for_grants(grants, inventory)};
  // CUDA numbers the GPUs that it can open, which are those of all replicas. NVML's order is the
  // bus's.
  const std::set<std::size_t> open = indexes_of(grants);
  const bool numbered = filtered && std::ranges::all_of(open, [&](std::size_t index) {
                          return inventory.gpus[index].minor && inventory.gpus[index].mig.empty();
                        });
  for (std::size_t rank = 0; rank < grants.size(); ++rank) {
    const Outfit& outfit = outfits[rank];
    std::vector<std::string> uuids;
    std::vector<std::string> ordinals;
    for (const GpuGrant& gpu : grants[rank].gpus) {
      uuids.push_back(outfit.mig_uuid.empty() ? gpu.uuid : outfit.mig_uuid);
      ordinals.push_back(std::to_string(std::distance(open.begin(), open.find(gpu.index))));
    }
    const bool by_number = numbered && outfit.enforced == "whole";
    std::vector<std::string>& variables = access.variables.emplace_back(outfit.variables);
    variables.push_back("ALLOT_GPUS=" + join(uuids, ","));
    variables.push_back("CUDA_VISIBLE_DEVICES=" + join(by_number ? ordinals : uuids, ","));
    if (by_number) variables.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");
    std::ranges::copy(outfit.mig_nodes, std::back_inserter(access.devices.allowed));
    if (!outfit.mps_folder.empty()) access.mps_folders.push_back(outfit.mps_folder);
  }
  return access;
}

}  // namespace allot
