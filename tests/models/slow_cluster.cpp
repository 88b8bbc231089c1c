#include "models/slow_cluster.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace allot {
namespace {

int gpus_wanted(const JobSpec& job) {
  return job.gpu_memory.any() ? 1 : static_cast<int>((job.gpus.value + 999) / 1000);
}

// Of one GPU. A long double is exact enough here, with the margin below.
long double fraction_taken(const JobSpec& job, const GpuKind& kind) {
  if (job.isolation == Isolation::hardware) return 1;
  if (job.gpu_memory.any())
    return static_cast<long double>(job.gpu_memory.value) / kind.memory.real();
  return static_cast<long double>(std::min<std::int64_t>(job.gpus.value, 1000)) / 1000;
}

}  // namespace

const GpuKind& SlowCluster::kind_of(NodeId node, std::size_t gpu) const {
  return cluster_.kinds[cluster_.nodes[node].gpus.at(gpu).kind];
}

bool SlowCluster::takes(const JobSpec& job, NodeId node, int replicas) const {
  const Node& machine = cluster_.nodes[node];
  std::int64_t cpus = job.cpus.value * replicas;
  std::int64_t memory = job.memory.value * replicas;
  std::int64_t disk = job.disk.value * replicas;
  for (const auto& [id, held] : running_) {
    const auto here = std::ranges::count(held.second, node, &Replica::node);
    cpus += held.first.cpus.value * here;
    memory += held.first.memory.value * here;
    disk += held.first.disk.value * here;
  }
  return std::ranges::includes(machine.labels, job.selector) &&
         cpus <= machine.capacity.cpus.value && memory <= machine.capacity.memory.value &&
         disk <= machine.capacity.disk.value;
}

bool SlowCluster::takes(const JobSpec& job, NodeId node, const Gpus& gpus,
                        const std::string& model) const {
  return std::ssize(gpus) == gpus_wanted(job) && std::ranges::all_of(gpus, [&](std::size_t gpu) {
           const GpuKind& kind = kind_of(node, gpu);
           if (!cluster_.nodes[node].gpus[gpu].offered || kind.model != model ||
               kind != kind_of(node, gpus[0]))
             return false;
           if (!job.models.empty() && std::ranges::count(job.models, model) == 0) return false;
           if (kind.memory < std::max(job.min_gpu_memory, job.gpu_memory)) return false;
           long double used = fraction_taken(job, kind);
           for (const auto& [id, held] : running_) {
             for (const Replica& replica : held.second) {
               if (replica.node == node && std::ranges::count(replica.gpus, gpu) > 0)
                 used += fraction_taken(held.first, kind);
             }
           }
           return used <= 1 + 1e-12L;
         });
}

// The most replicas that the node's GPUs take, without those in the bit set `taken`.
int SlowCluster::most_replicas(const JobSpec& job, NodeId node, const std::string& model,
                               unsigned taken) const {
  if (gpus_wanted(job) == 0) return job.replicas;
  const std::size_t count = cluster_.nodes[node].gpus.size();
  int most = 0;
  for (unsigned choice = 1; choice < 1U << count; ++choice) {
    if ((choice & taken) != 0 || std::popcount(choice) != gpus_wanted(job)) continue;
    Gpus gpus;
    for (std::size_t gpu = 0; gpu < count; ++gpu) {
      if ((choice >> gpu & 1U) != 0) gpus.push_back(gpu);
    }
    if (takes(job, node, gpus, model))
      most = std::max(most, 1 + most_replicas(job, node, model, taken | choice));
  }
  return most;
}

std::optional<int> SlowCluster::fewest_nodes(const JobSpec& job) const {
  std::set<std::string> models{""};
  for (const GpuKind& kind : cluster_.kinds) models.insert(kind.model);
  std::optional<int> fewest;
  for (const std::string& model : models) {
    std::multiset<int, std::greater<>> room;
    for (NodeId node = 0; node < cluster_.nodes.size(); ++node) {
      int replicas = most_replicas(job, node, model, 0);
      while (replicas > 0 && !takes(job, node, replicas)) --replicas;
      room.insert(replicas);
    }
    int nodes = 0;
    int placed = 0;
    for (auto next = room.begin(); next != room.end() && placed < job.replicas; ++next, ++nodes)
      placed += *next;
    if (placed >= job.replicas) fewest = std::min(fewest.value_or(nodes), nodes);
  }
  return fewest;
}

bool SlowCluster::is_legal(const JobSpec& job, const Placement& placement) const {
  if (std::ssize(placement) != job.replicas) return false;
  const Replica& first = placement[0];
  const std::string model = first.gpus.empty() ? "" : kind_of(first.node, first.gpus[0]).model;
  std::set<std::pair<NodeId, std::size_t>> seen;
  return std::ranges::all_of(placement, [&](const Replica& replica) {
    const auto here = static_cast<int>(std::ranges::count(placement, replica.node, &Replica::node));
    return takes(job, replica.node, here) && takes(job, replica.node, replica.gpus, model) &&
           std::ranges::all_of(replica.gpus, [&](std::size_t gpu) {
             return seen.emplace(replica.node, gpu).second;
           });
  });
}

}  // namespace allot
