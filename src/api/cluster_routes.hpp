#pragma once

#include <optional>
#include <set>

#include "api/http.hpp"

namespace allot {

namespace kube {
struct Scene;
}

// The namespaces whose jobs a caller may see.
struct Clearance {
  bool everywhere = false;
  std::set<std::string> spaces;

  bool operator()(const std::string& space) const { return everywhere || spaces.contains(space); }
};

// Answers a request under /v1/ about a cluster. Nothing, if it waits for a change.
std::optional<Response> route_cluster(kube::Scene& scene, const Clearance& clearance,
                                      const Request& request);

}  // namespace allot
