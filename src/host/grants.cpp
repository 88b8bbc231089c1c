#include "host/grants.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace allot {
namespace {

// None also if the GPU has left MIG mode since. The slice then counts as a share.
std::optional<Slice> slice_of(const Grant& grant, const GpuDevice& gpu) {
  if (!grant.slice) return std::nullopt;
  const auto profile = std::ranges::find(gpu.mig, grant.slice->profile, &MigProfile::name);
  if (profile == gpu.mig.end()) return std::nullopt;
  return Slice{static_cast<std::size_t>(profile - gpu.mig.begin()), grant.slice->start};
}

}  // namespace

Grants grants_for(const Placement& placement, const Cluster& cluster, const Inventory& inventory) {
  Grants grants;
  for (const Replica& replica : placement) {
    Grant grant{{}, replica.part, std::min(gpus_of(cluster, replica), one_gpu), replica.role};
    for (const std::size_t gpu : replica.gpus)
      grant.gpus.push_back({gpu, inventory.gpus[gpu].uuid});
    if (replica.slice) {
      const GpuKind& kind = cluster.kind_of(replica.node, replica.gpus[0]);
      grant.slice = {kind.mig[replica.slice->profile].name, replica.slice->start};
    }
    grants.push_back(std::move(grant));
  }
  return grants;
}

Placement placement_of(const Grants& grants, const JobSpec& job, const Inventory& inventory) {
  const std::vector<Part> parts = job.parts();
  Placement placement;
  for (const Grant& grant : grants) {
    Replica replica{.host = parts.at(grant.role).host, .role = grant.role};
    for (const GpuGrant& given : grant.gpus) {
      const std::optional<std::size_t> index = inventory.index_of(given.uuid);
      if (!index) continue;
      replica.gpus.push_back(*index);
      replica.slice = slice_of(grant, inventory.gpus[*index]);
      if (replica.slice) continue;
      const GpuKind kind{inventory.gpus[*index].model, inventory.gpus[*index].memory};
      // The stored part holds unless the GPU's size has changed.
      replica.part = kind.round_up(grant.part) == grant.share
                         ? grant.part
                         : kind.thousandth() * grant.share.value;
    }
    placement.push_back(std::move(replica));
  }
  return placement;
}

Json to_json(const Grants& all) {
  Json grants = Json::array();
  for (const Grant& grant : all) {
    Json gpus = Json::array();
    for (const GpuGrant& gpu : grant.gpus)
      gpus.push_back({{"index", gpu.index}, {"uuid", gpu.uuid}});
    grants.push_back({{"gpus", gpus},
                      {"part", grant.part.value},
                      {"share", grant.share.value},
                      {"role", grant.role}});
    if (grant.slice)
      grants.back()["mig"] = {{"profile", grant.slice->profile}, {"start", grant.slice->start}};
  }
  return grants;
}

Grants grants_from_json(const Json& json) {
  Grants grants;
  for (const Json& stored : json) {
    Grant grant{{}, {stored.at("part")}, {stored.at("share")}, stored.at("role")};
    for (const Json& gpu : stored.at("gpus"))
      grant.gpus.push_back({gpu.at("index"), gpu.at("uuid")});
    if (stored.contains("mig"))
      grant.slice = SliceGrant{stored["mig"].at("profile"), stored["mig"].at("start")};
    grants.push_back(std::move(grant));
  }
  return grants;
}

}  // namespace allot
