#pragma once

#include <map>
#include <string>

#include "kube/driver/scene.hpp"

namespace allot::kube {

// The URL of each GPU node's dcgm-exporter, by the node's name. It is empty if the node has none.
std::map<std::string, std::string> find_exporters(const Scene& scene, const Monitoring::Dcgm& dcgm);

}  // namespace allot::kube
