#include "kube/driver/device_rules.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::kube {
namespace {

// The core knows a part of one GPU, or whole ones.
MilliGpus as_shape(MilliGpus gpus) {
  return gpus <= one_gpu ? gpus : one_gpu * ((gpus.value + one_gpu.value - 1) / one_gpu.value);
}

}  // namespace

std::string DeviceRules::refusal_of(NodeId node, const Specs& specs, bool when_empty) const {
  const Node& there = board_->cluster.nodes[node];
  return claims_->inventory.allocate({there.name, there.labels}, specs, {.all_leaving = when_empty})
      .refusal;
}

DeviceRules::Choice DeviceRules::choice_of(MilliGpus gpus, const Selection& usable) {
  Choice choice{gpus};
  if (!gpus.any()) return choice;
  const Cluster& cluster = board_->cluster;
  std::set<KindId> kinds;
  std::map<NodeId, std::ptrdiff_t> counts;
  for (const std::string& key : usable) {
    const std::optional<Target> gpu = board_->gpu_with(key);
    if (!gpu) continue;
    kinds.insert(cluster.nodes[gpu->node].gpus[gpu->gpu.value_or(0)].kind);
    ++counts[gpu->node];
  }
  std::string key = "claims";
  for (const KindId kind : kinds) key += " " + std::to_string(kind);
  choice.kinds = board_->kind_filter(key, "the GPUs that its claims select",
                                     [&](KindId kind) { return kinds.contains(kind); });
  const auto has_others = [&](const auto& entry) {
    return entry.second < std::ranges::count_if(
                              cluster.nodes[entry.first].gpus,
                              [&](const Gpu& gpu) { return kinds.contains(gpu.kind); });
  };
  if (gpus >= one_gpu && std::ranges::any_of(counts, has_others))
    choice.selected = board_->counter_of(usable);
  return choice;
}

void DeviceRules::add_choices(const Specs& specs, Compiled& compiled) {
  // Alternatives of one size are one choice: the node decides between them.
  std::vector<Demand> sizes;
  for (Demand& demand : claims_->inventory.demands_of(specs)) {
    const MilliGpus gpus = as_shape(demand.gpus);
    auto size = std::ranges::find(sizes, gpus, &Demand::gpus);
    if (size == sizes.end()) size = sizes.insert(size, {gpus});
    size->usable.merge(demand.usable);
  }
  for (const Demand& size : sizes) compiled.choices.push_back(choice_of(size.gpus, size.usable));
}

DeviceRules::Entry& DeviceRules::entry_of(const Specs& specs) {
  std::string key;
  for (const ClaimSpec* spec : specs) key += signature_of(*spec) + "\n";
  const auto [known, added] = entries_.try_emplace(key);
  Compiled& compiled = known->second.compiled;
  if (!added) return known->second;
  for (const ClaimSpec* spec : specs) {
    const ClaimFault fault = claims_->inventory.fault_of(*spec);
    if (!fault.any()) continue;
    compiled.fault = {fault.unsupported ? reasons::unsupported : reasons::claims,
                      "its claim cannot be allocated: " + fault.message};
    return known->second;
  }
  add_choices(specs, compiled);
  // A node without devices has the least to tell.
  std::string telling = "there is no node";
  std::size_t most_gpus = 0;
  bool any = false;
  compiled.nodes = board_->node_filter(
      "claims " + std::to_string(entries_.size()), "its claims", [&](NodeId node) {
        const std::string refusal = refusal_of(node, specs, true);
        const std::size_t gpus = board_->cluster.nodes[node].gpus.size();
        if (!refusal.empty() && (node == 0 || gpus > most_gpus)) {
          telling = join({"on", board_->cluster.nodes[node].name + ",", refusal}, " ");
          most_gpus = gpus;
        }
        any |= refusal.empty();
        return refusal.empty();
      });
  if (!any || compiled.choices.empty())
    compiled.fault = {reasons::unschedulable, "no node has the devices for its claims: " + telling};
  return known->second;
}

const DeviceRules::Compiled& DeviceRules::compile(const Specs& specs) {
  return entry_of(specs).compiled;
}

void DeviceRules::strike(const Specs& specs, NodeId node, const Shape& shape,
                         const std::string& refusal) {
  Entry& entry = entry_of(specs);
  if (entry.compiled.fault.any()) return;
  const Fit fit(board_->cluster, shape);
  Filter& filter = board_->cluster.filters[entry.compiled.nodes];
  for (NodeId other = 0; other < filter.allowed.size(); ++other) {
    if (!filter.allowed[other]) continue;
    if (other != node && (fit.slots(board_->state().ledger.room(other)) == 0 ||
                          refusal_of(other, specs, false).empty()))
      continue;
    filter.allowed[other] = false;
    entry.struck.push_back(other);
  }
  filter.reason = std::string(struck_reason) + " (on " + board_->cluster.nodes[node].name + ", " +
                  refusal + ")";
  board_->scheduler().filters_changed();
}

void DeviceRules::refresh() {
  if (std::exchange(releases_, claims_->releases) == claims_->releases) return;
  for (auto& [key, entry] : entries_) {
    if (entry.struck.empty()) continue;
    Filter& filter = board_->cluster.filters[entry.compiled.nodes];
    for (const NodeId node : std::exchange(entry.struck, {})) filter.allowed[node] = true;
    filter.reason = "its claims";
    board_->scheduler().filters_changed();
  }
}

}  // namespace allot::kube
