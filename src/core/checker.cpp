#include "core/checker.hpp"

#include <algorithm>
#include <set>

#include "core/shape.hpp"

namespace allot {
namespace {

std::int64_t size_of(const GpuKind& kind) {
  return 1000 * std::max<std::int64_t>(kind.memory.value, 1);
}

}  // namespace

void Checker::Use::add(const Replica& replica, int sign) {
  cpus += sign * replica.host.cpus.value;
  memory += sign * replica.host.memory.value;
  disk += sign * replica.host.disk.value;
  for (const std::size_t gpu : replica.gpus) gpus[gpu] += sign * replica.part.value;
}

Checker::Checker(const Cluster& cluster) : cluster_(&cluster), use_(cluster.nodes.size()) {}

std::optional<std::string> Checker::fault(JobId job, const Shape& shape,
                                          const Placement& placement) const {
  if (held_.contains(job)) return "the job is already running";
  if (std::ssize(placement) != shape.replicas) return "the gang is not whole";
  std::set<std::pair<NodeId, std::size_t>> gpus;
  std::set<std::string> models;
  for (const Replica& replica : placement) {
    if (auto wrong = mismatch(shape, replica)) return wrong;
    for (const std::size_t gpu : replica.gpus) {
      if (!gpus.emplace(replica.node, gpu).second) return "the job has one GPU twice";
      models.insert(cluster_->kinds[cluster_->nodes[replica.node].gpus[gpu].kind].model);
    }
  }
  if (models.size() > 1) return "the job's GPUs are of several models";
  return overbooking(placement);
}

std::optional<std::string> Checker::mismatch(const Shape& shape, const Replica& replica) const {
  if (replica.node >= cluster_->nodes.size()) return "no such node";
  const Node& node = cluster_->nodes[replica.node];
  if (replica.host != shape.host) return "a replica has other CPUs, memory or disk than it asked";
  for (const FilterId id : shape.node_filters) {
    if (!cluster_->filters[id].allowed[replica.node])
      return "breaks " + cluster_->filters[id].reason;
  }
  const std::int64_t wanted = shape.gpu_memory.any() ? 1 : (shape.gpus.value + 999) / 1000;
  if (std::ssize(replica.gpus) != wanted) return "a replica has the wrong number of GPUs";
  for (const std::size_t index : replica.gpus) {
    if (index >= node.gpus.size() || !node.gpus[index].offered) return "no such GPU";
    const KindId kind = node.gpus[index].kind;
    for (const FilterId id : shape.kind_filters) {
      if (!cluster_->filters[id].allowed[kind]) return "breaks " + cluster_->filters[id].reason;
    }
    const std::int64_t part =
        shape.gpu_memory.any() ? 1000 * shape.gpu_memory.value
                               : size_of(cluster_->kinds[kind]) * shape.gpus.value / wanted / 1000;
    if (replica.part.value != part) return "a replica has the wrong part of its GPU";
  }
  return std::nullopt;
}

std::optional<std::string> Checker::overbooking(const Placement& placement) const {
  std::map<NodeId, Use> after;
  for (const Replica& replica : placement) {
    const Node& node = cluster_->nodes[replica.node];
    Use& use = after.try_emplace(replica.node, use_[replica.node]).first->second;
    use.add(replica, +1);
    if ((replica.host.cpus.any() && use.cpus > node.capacity.cpus.value) ||
        (replica.host.memory.any() && use.memory > node.capacity.memory.value) ||
        (replica.host.disk.any() && use.disk > node.capacity.disk.value)) {
      return "overbooks the CPUs, memory or disk of " + node.name;
    }
    for (const std::size_t gpu : replica.gpus) {
      if (use.gpus[gpu] > size_of(cluster_->kinds[node.gpus[gpu].kind])) {
        return "overbooks a GPU of " + node.name;
      }
    }
  }
  return std::nullopt;
}

void Checker::hold(JobId job, const Placement& placement) {
  for (const Replica& replica : placement) use_[replica.node].add(replica, +1);
  held_[job] = placement;
}

void Checker::release(JobId job) {
  for (const Replica& replica : held_.at(job)) use_[replica.node].add(replica, -1);
  held_.erase(job);
}

}  // namespace allot
