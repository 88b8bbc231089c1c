#include "kube/driver/board.hpp"

#include <algorithm>
#include <cstdlib>

#include "kube/peers/tiers.hpp"
#include "spec/models.hpp"

namespace allot::kube {
namespace {

constexpr std::int64_t most_node_gpus = GpuSet().size();
constexpr std::int64_t most_counted = std::int64_t{1} << 30;

std::int64_t amount_in(const Amounts& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  return found == amounts.end() ? 0 : found->second;
}

// As NVIDIA's GPU feature discovery labels it.
GpuKind plugin_kind(const std::string& resource, const Labels& labels) {
  constexpr std::int64_t most_mib = std::int64_t{1} << 30;
  const std::string prefix = resource.substr(0, resource.rfind(".shared"));
  GpuKind kind{value_of(labels, prefix + ".product"), {}, {}, resource};
  if (kind.model.empty()) kind.model = resource;
  const std::int64_t mib = std::strtoll(value_of(labels, prefix + ".memory").c_str(), nullptr, 10);
  kind.memory = mib > 0 && mib < most_mib ? Mib{mib} : known_memory(kind.model);
  return kind;
}

std::map<std::string, Amounts> plugin_gpus_in_use(const Roster& roster) {
  std::map<std::string, Amounts> use;
  for (const auto& [id, gang] : roster.gangs()) {
    for (const Member* member : gang.members) {
      const auto [resource, count] = plugin_gpus(*member->pod);
      if (member->placed() && count > 0) use[member->node][resource] += count;
    }
  }
  return use;
}

bool tolerates_outage(const Pod& pod, const std::vector<Taint>& taints) {
  return std::ranges::all_of(taints, [&](const Taint& taint) {
    return !taint.bars() || tolerates(pod.where.tolerations, taint);
  });
}

}  // namespace

std::pair<std::string, std::int64_t> plugin_gpus(const Pod& pod) {
  for (const auto& [name, amount] : pod.size) {
    if (is_gpu_resource(name)) return {name, std::min(amount, most_counted / 1000)};
  }
  return {};
}

Board::Board(World& world, const Roster& roster, const Legacy& legacy, Time now)
    : cluster{legacy.kinds} {
  cluster.counters = {{memory_bytes, "bytes of memory"},
                      {disk_bytes, "bytes of ephemeral storage"}};
  for (const Selection& selection : legacy.selections) {
    const CounterId id = counter("selection " + std::to_string(selections_.size()));
    selections_[selection] = id;
    cluster.counters[id] = "of the GPUs that its claims select";
  }
  std::map<std::string, Amounts> in_use = plugin_gpus_in_use(roster);
  world.machines.for_each([&](const Machine& machine) {
    add_node(machine, in_use[machine.name], world.claims.inventory);
  });
  add_tier_labels(world.peers, cluster.nodes);
  keep_gpus(roster);
  world.queues.settle(cluster);
  Rules rules = world.queues.rules();
  // Nothing can be taken from other schedulers, so their share is whatever they have.
  rules.queues.push_back({.name = foreign_queue, .weight = most_counted, .foreign = true});
  scheduler_ = std::make_unique<Scheduler>(cluster, packing_policy(cluster), rules);
  close_ailing_nodes(roster, now);
}

void Board::add_node(const Machine& machine, const Amounts& in_use, const Inventory& inventory) {
  node_ids_[machine.name] = cluster.nodes.size();
  Node node{machine.name, host_of(machine.allocatable, true), {}, machine.labels};
  Amounts plugins = in_use;
  for (const auto& [name, amount] : machine.allocatable) {
    if (is_gpu_resource(name)) plugins[name] = std::max(plugins[name], amount);
  }
  for (const auto& [name, count] : plugins) {
    const KindId kind = cluster.intern(plugin_kind(name, machine.labels));
    for (std::int64_t index = 0; index < count && std::ssize(node.gpus) < most_node_gpus; ++index)
      node.gpus.push_back({kind, index < amount_in(machine.allocatable, name)});
  }
  sitters_.emplace_back(node.gpus.size());
  std::vector<std::string>& keys = keys_.emplace_back(node.gpus.size());
  std::vector<std::string>& uuids = uuids_.emplace_back(node.gpus.size());
  for (const PhysicalGpu& gpu : inventory.gpus_on(machine.name)) {
    if (std::ssize(node.gpus) == most_node_gpus) break;
    gpus_[gpu.key] = {cluster.nodes.size(), node.gpus.size()};
    keys.push_back(gpu.key);
    uuids.push_back(gpu.uuid);
    count_selected(gpu.key, node.capacity.counters);
    const KindId kind =
        cluster.intern({gpu.model.empty() ? "GPU" : gpu.model, gpu.memory, {}, by_claim});
    node.gpus.push_back({kind, true, gpu.island, gpu.numa});
  }
  taints_.push_back(machine.taints);
  cluster.nodes.push_back(std::move(node));
}

// Pods keep the indexes that the journal gave them, where those still mean the same.
void Board::keep_gpus(const Roster& roster) {
  for (const auto& [id, gang] : roster.gangs()) {
    for (Member* member : gang.members) {
      const std::optional<NodeId> node = node_id(member->node);
      const std::string resource = plugin_gpus(*member->pod).first;
      std::erase_if(member->gpus, [&](std::size_t gpu) {
        if (!node || gpu >= sitters_[*node].size() || !sitters_[*node][gpu].empty() ||
            !cluster.nodes[*node].gpus[gpu].offered ||
            cluster.kind_of(*node, gpu).offered_as != resource)
          return true;
        sitters_[*node][gpu] = member->uid();
        return false;
      });
    }
  }
}

// Quotas shrink with what is out of service. A node stays in while a waiting pod may go there.
void Board::close_ailing_nodes(const Roster& roster, Time now) {
  for (NodeId node = 0; node < taints_.size(); ++node) {
    if (std::ranges::any_of(taints_[node], is_outage)) closed_.push_back(node);
  }
  for (const auto& [id, gang] : roster.gangs()) {
    for (const Member* member : gang.members) {
      if (member->placed()) continue;
      std::erase_if(closed_,
                    [&](NodeId node) { return tolerates_outage(*member->pod, taints_[node]); });
    }
  }
  for (const NodeId node : closed_) scheduler_->set_in_service({node}, false, now);
}

bool Board::wants_closed_node(const Pod& pod) const {
  return std::ranges::any_of(closed_,
                             [&](NodeId node) { return tolerates_outage(pod, taints_[node]); });
}

std::optional<NodeId> Board::node_id(const std::string& name) const {
  const auto found = node_ids_.find(name);
  return found == node_ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Target> Board::gpu_with(const std::string& key) const {
  const auto found = gpus_.find(key);
  return found == gpus_.end() ? std::nullopt : std::optional(found->second);
}

CounterId Board::counter(const std::string& name) {
  const auto id = first_named_counter + static_cast<CounterId>(counters_.size());
  const auto [entry, added] = counters_.try_emplace(name, id);
  if (added) cluster.counters[id] = name;
  return entry->second;
}

CounterId Board::lock(const std::string& name) {
  const CounterId id = -counter(name);
  cluster.counters.emplace(id, name);
  return id;
}

std::optional<CounterId> Board::counter_of(const Selection& selection) {
  constexpr std::size_t most_selections = 64;
  if (wanted_.size() < most_selections) wanted_.insert(selection);
  if (const auto known = selections_.find(selection); known != selections_.end())
    return known->second;
  outgrown_ |= wanted_.contains(selection);
  return std::nullopt;
}

void Board::count_selected(const std::string& key, Counters& counters) const {
  for (const auto& [selection, id] : selections_) {
    if (selection.contains(key)) counters.add(id, 1);
  }
}

HostResources Board::host_of(const Amounts& amounts, bool round_up) {
  const auto in_mib = [&](std::int64_t bytes) {
    return Mib{(bytes + (round_up ? (1 << 20) - 1 : 0)) >> 20};
  };
  HostResources host;
  for (const auto& [name, amount] : amounts) {
    if (name == "cpu") {
      host.cpus = {std::min(amount, most_counted)};
    } else if (name == "memory") {
      host.memory = in_mib(amount);
      host.counters.add(memory_bytes, amount);
    } else if (name == "ephemeral-storage") {
      host.disk = in_mib(amount);
      host.counters.add(disk_bytes, amount);
    } else if (!is_gpu_resource(name)) {
      host.counters.add(counter(name), amount);
      host.counters.add(loose_gpus, units_per_gpu.value / 7 * sevenths_of(name) *
                                        std::min(amount, most_node_gpus * 7));
    }
  }
  return host;
}

HostResources Board::host_of(const Pod& pod) {
  HostResources host = host_of(pod.size, false);
  host.counters.add(counter("pods"), 1);
  const auto take = [&](const std::string& port, std::int64_t amount) {
    const CounterId id = lock("host port " + port);
    host.counters.add(id, std::max<std::int64_t>(amount - host.counters[id], 0));
  };
  // A port on one address leaves it free on the others, but not on all of them at once.
  for (const auto& [address, port] : pod.ports) {
    take(port, address.empty() ? whole_lock : 1);
    if (!address.empty()) take(std::string(port).append(" on ").append(address), whole_lock);
  }
  return host;
}

FilterId Board::filter(const std::string& key, const std::string& reason, std::size_t size,
                       const std::function<bool(std::size_t)>& allows) {
  if (const auto known = filters_.find(key); known != filters_.end()) return known->second;
  Filter made{reason, std::vector<bool>(size)};
  for (std::size_t index = 0; index < size; ++index) made.allowed[index] = allows(index);
  cluster.filters.push_back(std::move(made));
  return filters_[key] = cluster.filters.size() - 1;
}

FilterId Board::node_filter(const std::string& key, const std::string& reason,
                            const std::function<bool(NodeId)>& allows) {
  return filter("nodes " + key, reason, cluster.nodes.size(), allows);
}

FilterId Board::kind_filter(const std::string& key, const std::string& reason,
                            const std::function<bool(KindId)>& allows) {
  return filter("kinds " + key, reason, cluster.kinds.size(), allows);
}

bool Board::seat_gpus(Member& member, NodeId node) {
  const auto [resource, count] = plugin_gpus(*member.pod);
  std::vector<std::string>& sitters = sitters_[node];
  std::erase_if(member.gpus, [&](std::size_t gpu) {
    if (sitters[gpu].empty()) sitters[gpu] = member.uid();
    return sitters[gpu] != member.uid();
  });
  // Last of all it takes those that are kept for a job that waits for its victims.
  for (const bool kept_too : {false, true}) {
    for (std::size_t gpu = 0; gpu < sitters.size() && std::ssize(member.gpus) < count; ++gpu) {
      if (!sitters[gpu].empty() || cluster.kind_of(node, gpu).offered_as != resource) continue;
      if (!kept_too && !state().ledger.planned_stock(node).gpus[gpu].left.any()) continue;
      sitters[gpu] = member.uid();
      member.gpus.push_back(gpu);
    }
  }
  std::ranges::sort(member.gpus);
  return std::ssize(member.gpus) == count || std::ssize(sitters) == most_node_gpus;
}

bool Board::clear_gpus(const Member& member) {
  const std::optional<NodeId> node = node_id(member.node);
  if (!node || member.gpus.empty()) return true;
  std::ranges::replace(sitters_[*node], member.uid(), std::string());
  return std::ranges::all_of(cluster.nodes[*node].gpus, &Gpu::offered);
}

}  // namespace allot::kube
