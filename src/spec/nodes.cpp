#include "spec/nodes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spec/limits.hpp"
#include "spec/mig.hpp"
#include "spec/models.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_kinds = 1000;

// Numbers the GPUs' groups, from a group size or from lists of indexes. A GPU in no list is alone.
void read_groups(const Value& given, std::vector<Gpu>& gpus, int Gpu::* group) {
  if (gpus.empty()) given.fail("needs gpus beside it");
  if (given.kind == Value::Kind::text && !trim(given.text).starts_with('[')) {
    const std::int64_t size = read_integer(given, 1, limits::node_gpus);
    for (std::int64_t index = 0; Gpu & gpu : gpus) gpu.*group = static_cast<int>(index++ / size);
    return;
  }
  for (Gpu& gpu : gpus) gpu.*group = -1;
  int next = 0;
  for (const Value lists = read_nested(given); Value list : lists.as_list()) {
    if (list.kind != Value::Kind::list)
      given.fail("is neither a group size nor lists of GPUs, such as [[0, 1], [2, 3]]");
    for (Value& index : list.items) {
      index.key = given.key;
      Gpu& gpu = gpus[static_cast<std::size_t>(read_integer(index, 0, std::ssize(gpus) - 1))];
      if (gpu.*group >= 0) index.fail("is listed twice");
      gpu.*group = next;
    }
    if (!list.items.empty()) ++next;
  }
  for (Gpu& gpu : gpus) {
    if (gpu.*group < 0) gpu.*group = next++;
  }
}

std::vector<Gpu> read_gpus_of(const Value& entry, Cluster& cluster) {
  const Value* count = entry.find("gpus");
  const Value* model = entry.find("model");
  const Value* memory = entry.find("gpu_memory");
  if (count == nullptr && model) model->fail("needs gpus beside it, to say how many");
  GpuKind kind{model ? read_name(*model) : "GPU"};
  kind.memory = memory ? read_size(*memory) : known_memory(kind.model);
  const auto gpus =
      static_cast<std::size_t>(count ? read_integer(*count, 0, limits::node_gpus) : 0);
  if (const Value* mig = entry.find("mig"); mig && read_boolean(*mig)) {
    if (gpus == 0) mig->fail("needs gpus beside it");
    kind.mig = known_mig_profiles(kind);
    if (kind.mig.empty()) {
      mig->fail(fmt::format("needs a model with MIG, and allot knows of none for {}{}; it knows {}",
                            in_quotes(kind.model), memory ? " with " + memory->text : "",
                            models_with_mig()));
    }
  }
  if (gpus == 0) return {};
  const Gpu gpu{cluster.intern(kind)};
  if (cluster.kinds.size() > most_kinds)
    entry.fail(fmt::format("is past the limit of {} kinds of GPU", most_kinds));
  return std::vector(gpus, gpu);
}

// `find` gives the number of nodes for a name that none has.
template <class Find>
Target find_target(const Value& value, const Cluster& cluster, Find find) {
  const std::string text = read_name(value);
  if (const NodeId node = find(text); node < cluster.nodes.size()) return {node};
  const std::size_t colon = std::min(text.rfind(':'), text.size());
  const NodeId node = find(text.substr(0, colon));
  if (node == cluster.nodes.size()) {
    std::vector<std::string> names(cluster.nodes.size());
    std::ranges::transform(cluster.nodes, names.begin(), &Node::name);
    value.fail("names no node; " + suggestion(text.substr(0, colon), names));
  }
  const std::size_t gpus = cluster.nodes[node].gpus.size();
  for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
    if (text.substr(colon + 1) == std::to_string(gpu)) return {node, gpu};
  }
  value.fail(gpus == 0
                 ? "names a GPU of a node that has none"
                 : fmt::format("names none of that node's GPUs, which are 0 to {}", gpus - 1));
}

}  // namespace

const std::vector<std::string>& node_keys() {
  static const auto keys =
      split("name count gpus model gpu_memory mig nvlink numa cpus memory disk labels " +
                join(node_term_keys(), " "),
            " ");
  return keys;
}

void check_node_keys(const Value& entry) { entry.check_keys(node_keys()); }

Target read_target(const Value& value, const Cluster& cluster) {
  return find_target(value, cluster, [&](const std::string& name) {
    return static_cast<NodeId>(std::ranges::find(cluster.nodes, name, &Node::name) -
                               cluster.nodes.begin());
  });
}

Target NodeReader::target(const Value& value) const {
  return find_target(value, *cluster_, [&](const std::string& name) {
    const auto found = ids_.find(name);
    return found == ids_.end() ? static_cast<NodeId>(cluster_->nodes.size()) : found->second;
  });
}

void NodeReader::add(const Value& entry) {
  check_node_keys(entry);
  const Value* name = entry.find("name");
  if (name == nullptr) entry.fail("gives a node no name");
  Node node{.name = read_name(*name), .gpus = read_gpus_of(entry, *cluster_)};
  if (const Value* nvlink = entry.find("nvlink")) read_groups(*nvlink, node.gpus, &Gpu::island);
  if (const Value* numa = entry.find("numa")) read_groups(*numa, node.gpus, &Gpu::numa);
  if (const Value* cpus = entry.find("cpus")) node.capacity.cpus = read_cpus(*cpus);
  if (const Value* memory = entry.find("memory")) node.capacity.memory = read_size(*memory);
  if (const Value* disk = entry.find("disk")) node.capacity.disk = read_size(*disk);
  if (const Value* labels = entry.find("labels")) node.labels = read_labels(*labels);

  const NodeTerms terms = read_node_terms(entry);
  const Value* count = entry.find("count");
  const std::int64_t copies = count ? read_integer(*count, 1, limits::nodes) : 1;
  if (std::ssize(cluster_->nodes) + copies > limits::nodes) {
    name->fail(fmt::format("takes the cluster past the limit of {} nodes", limits::nodes));
  }
  const std::size_t bytes = footprint_of(node.labels) + terms.available.size() * sizeof(Shift);
  footprint_.add(bytes * static_cast<std::size_t>(copies), entry.origin);
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    std::string& added = cluster_->nodes.emplace_back(node).name;
    if (count) added += fmt::format("-{}", copy);
    if (!ids_.emplace(added, cluster_->nodes.size() - 1).second)
      name->fail("makes a second node called " + in_quotes(added));
    if (terms != NodeTerms{}) terms_->emplace(added, terms);
  }
}

}  // namespace allot
