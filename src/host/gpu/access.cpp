#include "host/gpu/access.hpp"

#include <nlohmann/json.hpp>

namespace allot {

// `devices` is needed only until the filter is in place.
Json to_json(const GpuAccess& access) {
  return {{"enforced", access.enforced},
          {"variables", access.variables},
          {"mps_folders", access.mps_folders}};
}

GpuAccess gpu_access_from_json(const Json& json) {
  return {json.at("enforced"), {}, json.at("variables"), json.at("mps_folders")};
}

}  // namespace allot
