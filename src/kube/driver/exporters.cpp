#include "kube/driver/exporters.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::kube {
namespace {

bool is_exporter(const Pod& pod, const Monitoring::Dcgm& dcgm) {
  return pod.phase == Pod::Phase::running && !pod.meta.deleting && !pod.address.empty() &&
         std::ranges::includes(pod.meta.labels, dcgm.selector);
}

}  // namespace

std::map<std::string, std::string> find_exporters(const Scene& scene,
                                                  const Monitoring::Dcgm& dcgm) {
  std::map<std::string, std::string> urls;
  for (const Node& node : scene.board().cluster.nodes) {
    if (node.gpus.empty() && !loose_units(node.capacity).any()) continue;
    urls[node.name] = dcgm.space.empty() ? replace_all(dcgm.url, "{node}", node.name) : "";
  }
  if (dcgm.space.empty()) return urls;
  for (const auto& [id, gang] : scene.roster.gangs()) {
    if (gang.space != dcgm.space) continue;
    for (const Member* member : gang.members) {
      const Pod& pod = *member->pod;
      if (!urls.contains(pod.node) || !is_exporter(pod, dcgm)) continue;
      const bool v6 = pod.address.find(':') != std::string::npos;
      urls[pod.node] = replace_all(replace_all(dcgm.url, "{node}", pod.node), "{ip}",
                                   v6 ? "[" + pod.address + "]" : pod.address);
    }
  }
  return urls;
}

}  // namespace allot::kube
