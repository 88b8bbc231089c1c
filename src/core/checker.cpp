#include "core/checker.hpp"

#include <algorithm>
#include <map>

namespace allot {
namespace {

std::int64_t size_of(const GpuKind& kind) {
  return 1000 * std::max<std::int64_t>(kind.memory.value, 1);
}

bool is_right_slice(const Shape& shape, const GpuKind& kind, const Slice& slice) {
  if (slice.profile >= kind.mig.size()) return false;
  const MigProfile& profile = kind.mig[slice.profile];
  if (std::ranges::count(profile.starts, slice.start) == 0) return false;
  if (!shape.mig.empty()) return (profile.name + ".").starts_with(shape.mig + ".");
  return shape.isolated && profile.memory >= shape.gpu_memory &&
         profile.compute * std::int64_t{1000} >= shape.gpus.value * kind.mig.back().compute;
}

std::int64_t right_part(const Shape& shape, const GpuKind& kind) {
  if (shape.isolated) return size_of(kind);
  if (shape.gpu_memory.any()) return 1000 * shape.gpu_memory.value;
  return size_of(kind) * std::min<std::int64_t>(shape.gpus.value, 1000) / 1000;
}

}  // namespace

Checker::Checker(const Cluster& cluster) : cluster_(&cluster) {
  for (const Node& node : cluster.nodes)
    use_.push_back({.gpus = std::vector<GpuUse>(node.gpus.size())});
}

void Checker::add(Use& use, const Replica& replica, int sign) const {
  use.cpus += sign * replica.host.cpus.value;
  use.memory += sign * replica.host.memory.value;
  use.disk += sign * replica.host.disk.value;
  for (const auto& [id, amount] : replica.host.counters.entries()) {
    use.counters[id] += sign * amount;
    if (use.counters[id] == 0) use.counters.erase(id);
  }
  for (const std::size_t index : replica.gpus) {
    GpuUse& gpu = use.gpus[index];
    gpu.shared += sign * replica.part.value;
    if (!replica.slice) continue;
    const int size = cluster_->kind_of(replica.node, index).mig[replica.slice->profile].size;
    for (int slice = replica.slice->start; slice < replica.slice->start + size; ++slice) {
      std::int8_t& users = gpu.slices.at(static_cast<std::size_t>(slice));
      users = static_cast<std::int8_t>(users + sign);
    }
  }
}

std::optional<std::string> Checker::fault(JobId job, const Needs& needs,
                                          const Placement& placement) const {
  std::span<const Replica> added = placement;
  if (const auto held = held_.find(job); held != held_.end()) {
    const Placement& has = held->second;
    if (needs.min_replicas == 0) return "the job is already running";
    if (has.size() >= placement.size() || !std::equal(has.begin(), has.end(), placement.begin()))
      return "the job moves as it grows";
    added = added.subspan(has.size());
  }
  if (auto wrong = misfit(needs, placement, added)) return wrong;
  return overbooking(added);
}

std::optional<std::string> Checker::misfit(const Needs& needs, const Placement& placement,
                                           std::span<const Replica> added) const {
  for (const Replica& replica : added) {
    if (replica.role >= needs.roles.size()) return "no such role";
    if (auto wrong = mismatch(needs.roles[replica.role], replica)) return wrong;
  }
  return gang_fault(needs, placement);
}

std::optional<std::string> Checker::gang_fault(const Needs& needs,
                                               const Placement& placement) const {
  for (std::size_t role = 0; role < needs.roles.size(); ++role) {
    const auto count = std::ranges::count(placement, role, &Replica::role);
    const int most = needs.roles[role].replicas;
    if (count > most || count < (needs.min_replicas > 0 ? needs.min_replicas : most))
      return "the gang is not whole";
  }
  std::set<std::pair<NodeId, std::size_t>> gpus;
  std::set<std::string_view> models;
  for (const Replica& replica : placement) {
    for (const std::size_t gpu : replica.gpus) {
      const bool apart = !replica.slice && !needs.roles[replica.role].stacks;
      if (apart && !gpus.emplace(replica.node, gpu).second) return "the job has one GPU twice";
      models.insert(cluster_->kind_of(replica.node, gpu).model);
    }
    for (const PartitionId id : needs.within) {
      const Partition& partition = cluster_->partitions[id];
      const int domain = partition.domains[replica.node];
      if (domain < 0 || domain != partition.domains[placement[0].node])
        return "the job is not within one " + partition.label;
    }
  }
  if (models.size() > 1) return "the job's GPUs are of several models";
  return std::nullopt;
}

std::optional<std::string> Checker::mismatch(const Shape& shape, const Replica& replica) const {
  if (replica.node >= cluster_->nodes.size()) return "no such node";
  const Node& node = cluster_->nodes[replica.node];
  if (out_of_service_.contains({replica.node})) return node.name + " is out of service";
  if (replica.host != shape.host) return "a replica has other CPUs, memory or disk than it asked";
  for (const FilterId id : shape.node_filters) {
    if (!cluster_->filters[id].allowed[replica.node])
      return "breaks " + cluster_->filters[id].reason;
  }
  const std::int64_t wanted =
      shape.gpu_memory.any() || !shape.mig.empty() ? 1 : (shape.gpus.value + 999) / 1000;
  if (std::ssize(replica.gpus) != wanted) return "a replica has the wrong number of GPUs";
  return gpu_mismatch(shape, replica);
}

std::optional<std::string> Checker::gpu_mismatch(const Shape& shape, const Replica& replica) const {
  const Node& node = cluster_->nodes[replica.node];
  for (const std::size_t index : replica.gpus) {
    if (index >= node.gpus.size() || !node.gpus[index].offered) return "no such GPU";
    if (out_of_service_.contains({replica.node, index})) return "a GPU is out of service";
    for (const FilterId id : shape.kind_filters) {
      if (!cluster_->filters[id].allowed[node.gpus[index].kind])
        return "breaks " + cluster_->filters[id].reason;
    }
    const GpuKind& kind = cluster_->kind_of(replica.node, index);
    if (replica.slice ? replica.part.any() || !is_right_slice(shape, kind, *replica.slice)
                      : !shape.mig.empty() || replica.part.value != right_part(shape, kind)) {
      return "a replica has the wrong part of its GPU";
    }
  }
  return std::nullopt;
}

std::optional<std::string> Checker::overbooking(std::span<const Replica> replicas) const {
  std::map<NodeId, Use> after;
  for (const Replica& replica : replicas) {
    const Node& node = cluster_->nodes[replica.node];
    Use& use = after.try_emplace(replica.node, use_[replica.node]).first->second;
    add(use, replica, +1);
    if ((replica.host.cpus.any() && use.cpus > node.capacity.cpus.value) ||
        (replica.host.memory.any() && use.memory > node.capacity.memory.value) ||
        (replica.host.disk.any() && use.disk > node.capacity.disk.value)) {
      return "overbooks the CPUs, memory or disk of " + node.name;
    }
    for (const auto& [id, amount] : replica.host.counters.entries()) {
      if (use.counters[id] > node.capacity.counters.free(id))
        return "overbooks a counter of " + node.name;
    }
    for (const std::size_t index : replica.gpus) {
      const GpuUse& gpu = use.gpus[index];
      if (gpu.shared > size_of(cluster_->kind_of(replica.node, index)) ||
          std::ranges::max(gpu.slices) > (gpu.shared > 0 ? 0 : 1)) {
        return "overbooks a GPU of " + node.name;
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> Checker::overdraw(const Grid& grid,
                                             std::span<const Replica> replicas) const {
  const auto is_used = [&](NodeId node, std::size_t gpu) {
    const GpuUse& use = use_[node].gpus[gpu];
    return use.shared > 0 || std::ranges::max(use.slices) > 0;
  };
  std::set<std::pair<NodeId, std::size_t>> added;
  std::set<BudgetId> budgets;
  for (const Replica& replica : replicas) {
    for (const std::size_t gpu : replica.gpus) {
      if (is_used(replica.node, gpu)) continue;
      added.emplace(replica.node, gpu);
      budgets.insert(grid.budgets_on(replica.node).begin(), grid.budgets_on(replica.node).end());
    }
  }
  for (const BudgetId id : budgets) {
    Watts draw = grid.base(id);
    for (const NodeId node : grid.budget(id).nodes) {
      for (std::size_t gpu = 0; gpu < use_[node].gpus.size(); ++gpu) {
        if (is_used(node, gpu) || added.contains({node, gpu})) draw += grid.limit(node, gpu);
      }
    }
    if (draw > grid.budget(id).usable && !grid.is_measured(id))
      return "overdraws the power budget " + grid.budget(id).name;
  }
  return std::nullopt;
}

std::optional<std::string> Checker::trespass(const std::map<NodeId, Tenure>& tenures,
                                             std::span<const Replica> replicas, Opening stay) {
  for (const Replica& replica : replicas) {
    const auto found = tenures.find(replica.node);
    if (found == tenures.end()) continue;
    if (found->second.withdrawn) return "a node is withdrawn";
    if (!found->second.hours) continue;
    const Opening window = found->second.hours->window(stay.from);
    if (window.from > stay.from || window.until < stay.until) return "it outlasts a node's hours";
  }
  return std::nullopt;
}

void Checker::hold(JobId job, const Placement& placement) {
  release(job);
  for (const Replica& replica : placement) add(use_[replica.node], replica, +1);
  held_[job] = placement;
}

void Checker::release(JobId job) {
  const auto held = held_.extract(job);
  if (!held) return;
  for (const Replica& replica : held.mapped()) add(use_[replica.node], replica, -1);
}

void Checker::set_in_service(const Target& target, bool in_service) {
  std::vector<Target> targets{target};
  for (std::size_t gpu = 0; !target.gpu && gpu < cluster_->nodes[target.node].gpus.size(); ++gpu)
    targets.push_back({target.node, gpu});
  if (in_service) targets.push_back({target.node});
  for (const Target& each : targets) {
    if (in_service) {
      out_of_service_.erase(each);
    } else {
      out_of_service_.insert(each);
    }
  }
}

}  // namespace allot
