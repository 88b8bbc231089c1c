#include "core/refusal.hpp"

#include <algorithm>
#include <tuple>

#include "core/placer.hpp"

namespace allot {
namespace {

bool qualifies(const Ledger& ledger, NodeId node, const Fit& fit) {
  const auto usable = [&](const Pool& pool) { return fit.part_of(pool.kind).any(); };
  return fit.allows(node) &&
         (fit.shape().gpu_count() == 0 || std::ranges::any_of(ledger.room(node).pools, usable));
}

// Judged by the freest of the GPUs that are too full for the share.
Shortfall share_shortfall(const Room& room, const Fit& fit, int replicas) {
  const bool by_memory = fit.shape().gpu_memory.any();
  Shortfall lack = by_memory ? Shortfall{Resource::gpu_memory, fit.shape().gpu_memory.value}
                             : Shortfall{Resource::gpu_share, fit.shape().gpus.value};
  lack.gpus = replicas - fit.gpu_slots(room);
  std::vector<std::int64_t> too_full(static_cast<std::size_t>(lack.gpus));
  for (const Pool& pool : room.pools) {
    for (const GpuPart left : pool.parts) {
      if (left >= fit.part_of(pool.kind)) continue;
      too_full.push_back(by_memory ? left.value / one_gpu.value : pool.in_thousandths(left).value);
    }
  }
  std::ranges::sort(too_full, std::greater{});
  lack.free = too_full[static_cast<std::size_t>(lack.gpus - 1)];
  return lack;
}

Shortfall whole_shortfall(const Room& room, const Fit& fit, int replicas) {
  // A replica's GPUs are of one kind, so only one pool's remainder is of any use.
  const int count = fit.shape().gpu_count();
  int remainder = 0;
  for (const Pool& pool : room.pools) {
    if (fit.part_of(pool.kind).any()) remainder = std::max(remainder, pool.whole % count);
  }
  return {Resource::gpus, (one_gpu * count * replicas).value,
          (one_gpu * (fit.gpu_slots(room) * count + remainder)).value};
}

std::vector<Shortfall> shortfalls(const Room& room, const Fit& fit, int replicas, bool never) {
  std::vector<Shortfall> lacks;
  if (fit.gpu_slots(room) < replicas) {
    // On an idle node, what shares lack is GPUs to spread over.
    const bool share = fit.shape().gpus < one_gpu && !never;
    lacks.push_back(share ? share_shortfall(room, fit, replicas)
                          : whole_shortfall(room, fit, replicas));
  }
  const auto check = [&](Resource resource, auto need, auto free) {
    if (need * replicas > free) lacks.push_back({resource, (need * replicas).value, free.value});
  };
  check(Resource::cpus, fit.shape().host.cpus, room.host.cpus);
  check(Resource::memory, fit.shape().host.memory, room.host.memory);
  check(Resource::disk, fit.shape().host.disk, room.host.disk);
  return lacks;
}

// The missing share of each need, summed.
double distance(const std::vector<Shortfall>& lacks) {
  double sum = 0;
  for (const Shortfall& lack : lacks) {
    sum += static_cast<double>(lack.need - lack.free) / static_cast<double>(lack.need);
  }
  return sum;
}

// How many replicas to judge the node by; zero if it has nothing to tell.
int replicas_to_aim_at(const Ledger& ledger, const Ledger& idle, NodeId node, const Fit& fit,
                       const Refusal& refusal) {
  const int now = fit.slots(ledger.room(node));
  const int missing = refusal.replicas - refusal.replicas_that_fit;
  if (refusal.never) return now + (ledger.cluster().nodes.size() == 1 ? missing : 1);
  const int aim = std::min(fit.slots(idle.room(node)), now + missing);
  return aim > now ? aim : 0;
}

void find_nearest_node(const Ledger& ledger, const Ledger& idle, const Fit& fit, Refusal& refusal) {
  for (NodeId node = 0; node < ledger.cluster().nodes.size(); ++node) {
    if (!qualifies(ledger, node, fit)) continue;
    const int aim = replicas_to_aim_at(ledger, idle, node, fit, refusal);
    if (aim == 0) continue;
    std::vector<Shortfall> lacks = shortfalls(ledger.room(node), fit, aim, refusal.never);
    if (!refusal.node || distance(lacks) < distance(refusal.shortfalls)) {
      refusal.node = node;
      refusal.replicas_there = aim;
      refusal.shortfalls = std::move(lacks);
    }
  }
}

std::int64_t amount_held(const Cluster& cluster, const Replica& replica, const Fit& fit,
                         Resource resource) {
  if (resource == Resource::cpus) return replica.host.cpus.value;
  if (resource == Resource::memory) return replica.host.memory.value;
  if (resource == Resource::disk) return replica.host.disk.value;
  if (replica.gpus.empty()) return 0;
  if (!fit.part_of(cluster.nodes[replica.node].gpus[replica.gpus[0]].kind).any()) return 0;
  if (resource != Resource::gpu_memory) return gpus_of(cluster, replica).value;
  return replica.part.value / one_gpu.value * std::ssize(replica.gpus);
}

void find_holders(const Ledger& ledger, const Fit& fit, Refusal& refusal) {
  if (!refusal.node) return;
  for (const Shortfall& lack : refusal.shortfalls) {
    for (const auto& [job, replicas] : ledger.holders(*refusal.node)) {
      Holder holder{job, lack.resource};
      for (const Replica& replica : ledger.placement(job)) {
        if (replica.node == refusal.node) {
          holder.amount += amount_held(ledger.cluster(), replica, fit, lack.resource);
        }
      }
      if (holder.amount > 0) refusal.holders.push_back(holder);
    }
  }
}

// The constraints that nothing meets or, if each is met somewhere, all of them.
std::vector<std::string> barring_constraints(const Cluster& cluster, const Shape& shape) {
  std::vector<std::string> all;
  std::vector<std::string> unmet;
  for (const auto* filters : {&shape.node_filters, &shape.kind_filters}) {
    for (const FilterId id : *filters) {
      const Filter& filter = cluster.filters[id];
      all.push_back(filter.reason);
      if (std::ranges::count(filter.allowed, true) == 0) unmet.push_back(filter.reason);
    }
  }
  return unmet.empty() ? all : unmet;
}

// The model with most room, among those on which the job could ever run.
std::optional<Fit> best_model(const Ledger& ledger, const Ledger& idle, const Fit& fit,
                              bool never) {
  std::optional<Fit> best;
  int most = 0;
  for (const std::string& model : fit.models()) {
    Fit narrowed = fit.only(model);
    const int slots = count_slots(ledger, narrowed);
    if (!never && count_slots(idle, narrowed) < fit.shape().replicas) continue;
    if (slots > most || (!best && !never)) {
      best = std::move(narrowed);
      most = slots;
    }
  }
  return best;
}

}  // namespace

bool fits(const Ledger& ledger, const Fit& fit) {
  if (fit.shape().replicas == 1) return count_slots(ledger, fit) == 1;
  return std::ranges::any_of(fit.models(), [&](const std::string& model) {
    return count_slots(ledger, fit.only(model)) == fit.shape().replicas;
  });
}

Refusal explain_refusal(const Ledger& ledger, const Ledger& idle, const Fit& fit) {
  Refusal refusal{.never = !fits(idle, fit), .replicas = fit.shape().replicas};
  const Ledger& judged = refusal.never ? idle : ledger;
  const Fit narrowed =
      refusal.replicas == 1 ? fit : best_model(judged, idle, fit, refusal.never).value_or(fit);
  refusal.replicas_that_fit = count_slots(judged, narrowed);
  find_nearest_node(judged, idle, narrowed, refusal);
  find_holders(judged, narrowed, refusal);
  if (!refusal.node && refusal.replicas_that_fit == 0) {
    refusal.constraints = barring_constraints(ledger.cluster(), fit.shape());
  }
  return refusal;
}

Stranding stranding(const Ledger& ledger, NodeId node, const Fit& fit) {
  if (!qualifies(ledger, node, fit)) return Stranding::placement;
  // A gang is judged by as many replicas as the free GPUs here would take.
  const Room& room = ledger.room(node);
  const int replicas = std::max(1, fit.gpu_slots(room));
  const HostResources& need = fit.shape().host;
  if (need.cpus * replicas > room.host.cpus) return Stranding::cpus;
  if (need.memory * replicas > room.host.memory) return Stranding::memory;
  if (need.disk * replicas > room.host.disk) return Stranding::disk;
  return Stranding::fragmentation;
}

}  // namespace allot
