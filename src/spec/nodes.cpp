#include "spec/nodes.hpp"

#include <fmt/format.h>

#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::vector<Gpu> read_gpus_of(const Value& entry, Cluster& cluster) {
  const Value* count = entry.find("gpus");
  const Value* model = entry.find("model");
  const Value* memory = entry.find("gpu_memory");
  if (count == nullptr && model) model->fail("needs gpus beside it, to say how many");
  GpuKind kind{model ? read_name(*model) : "GPU"};
  kind.memory = memory ? read_size(*memory) : known_memory(kind.model);
  const auto gpus =
      static_cast<std::size_t>(count ? read_integer(*count, 0, limits::node_gpus) : 0);
  if (gpus == 0) return {};
  return std::vector(gpus, Gpu{cluster.intern(kind)});
}

}  // namespace

const std::vector<std::string>& node_keys() {
  static const auto keys = split("name count gpus model gpu_memory cpus memory disk labels", " ");
  return keys;
}

void check_node_keys(const Value& entry) {
  entry.check_keys(node_keys(), {"mig", "owner", "available", "timezone"});
}

void NodeReader::add(const Value& entry) {
  check_node_keys(entry);
  const Value* name = entry.find("name");
  if (name == nullptr) entry.fail("gives a node no name");
  Node node{.name = read_name(*name), .gpus = read_gpus_of(entry, *cluster_)};
  if (const Value* cpus = entry.find("cpus")) node.capacity.cpus = read_cpus(*cpus);
  if (const Value* memory = entry.find("memory")) node.capacity.memory = read_size(*memory);
  if (const Value* disk = entry.find("disk")) node.capacity.disk = read_size(*disk);
  if (const Value* labels = entry.find("labels")) node.labels = read_labels(*labels);

  const Value* count = entry.find("count");
  const std::int64_t copies = count ? read_integer(*count, 1, limits::nodes) : 1;
  if (std::ssize(cluster_->nodes) + copies > limits::nodes) {
    name->fail(fmt::format("takes the cluster past the limit of {} nodes", limits::nodes));
  }
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    std::string& added = cluster_->nodes.emplace_back(node).name;
    if (count) added += fmt::format("-{}", copy);
    if (!names_.insert(added).second) name->fail("makes a second node called " + in_quotes(added));
  }
}

}  // namespace allot
