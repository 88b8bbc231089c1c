#include "core/shortfall.hpp"

#include <algorithm>

namespace allot {
namespace {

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

Shortfall gpu_shortfall(const Room& room, const Fit& fit, int replicas, bool idle) {
  if (slice_in(room, fit) != nullptr)
    return {Resource::slices, one_gpu.value * replicas, one_gpu.value * fit.gpu_slots(room)};
  // On an idle node, what shares lack is GPUs to spread over.
  const bool share = fit.shape().gpus < one_gpu && !fit.shape().isolated && !idle;
  return share ? share_shortfall(room, fit, replicas) : whole_shortfall(room, fit, replicas);
}

void add_host_shortfalls(const HostResources& need, const HostResources& free,
                         std::vector<Shortfall>& lacks) {
  const auto check = [&](Resource resource, auto wanted, auto left) {
    if (wanted > left) lacks.push_back({resource, wanted.value, left.value});
  };
  check(Resource::cpus, need.cpus, free.cpus);
  check(Resource::memory, need.memory, free.memory);
  check(Resource::disk, need.disk, free.disk);
}

// In thousandths, as far as they go.
std::int64_t counted(CounterId id, std::int64_t amount) {
  return 1000 * std::clamp<std::int64_t>(amount, 0, id < 0 ? 1 : unlimited / 1000);
}

void add_counter_shortfalls(const Cluster& cluster, const Counters& need, const Counters& free,
                            std::vector<Shortfall>& lacks) {
  const auto is_told = [&](Resource resource) {
    return std::ranges::count(lacks, resource, &Shortfall::resource) > 0;
  };
  for (const auto& [id, amount] : need.entries()) {
    if (amount <= free.free(id) || id == loose_gpus) continue;
    if (id == memory_bytes && is_told(Resource::memory)) continue;
    if (id == disk_bytes && is_told(Resource::disk)) continue;
    lacks.push_back({.resource = Resource::counter,
                     .need = counted(id, amount),
                     .free = id < 0 ? 0 : counted(id, free.free(id)),
                     .counter = id,
                     .name = cluster.counters.at(id)});
  }
}

std::int64_t amount_held(const Cluster& cluster, const Replica& replica, const Fit& fit,
                         const Shortfall& lack) {
  const Resource resource = lack.resource;
  if (resource == Resource::counter)
    return counted(lack.counter, replica.host.counters[lack.counter]);
  if (resource == Resource::cpus) return replica.host.cpus.value;
  if (resource == Resource::memory) return replica.host.memory.value;
  if (resource == Resource::disk) return replica.host.disk.value;
  if (replica.gpus.empty()) return 0;
  if (!fit.part_of(cluster.nodes[replica.node].gpus[replica.gpus[0]].kind).any()) return 0;
  if (resource != Resource::gpu_memory) return gpus_of(cluster, replica).value;
  if (replica.slice)
    return cluster.kind_of(replica.node, replica.gpus[0]).mig[replica.slice->profile].memory.value;
  return replica.part.value / one_gpu.value * std::ssize(replica.gpus);
}

}  // namespace

const MigProfile* slice_in(const Room& room, const Fit& fit) {
  for (const Pool& pool : room.pools) {
    if (const MigProfile* slice = fit.slice_of(pool.kind)) return slice;
  }
  return nullptr;
}

std::vector<Shortfall> shortfalls(const Room& room, const Fit& fit, int replicas, bool idle) {
  std::vector<Shortfall> lacks;
  if (fit.gpu_slots(room) < replicas) lacks.push_back(gpu_shortfall(room, fit, replicas, idle));
  HostResources need;
  need.add(fit.shape().host, replicas);
  add_host_shortfalls(need, room.host, lacks);
  add_counter_shortfalls(fit.cluster(), need.counters, room.host.counters, lacks);
  return lacks;
}

std::vector<Shortfall> total_shortfalls(const Ledger& ledger, std::span<const NodeId> nodes,
                                        const Form& form, const Fit& fit) {
  MilliGpus gpus;
  HostResources host;
  const auto add = [](auto& sum, auto more) {
    sum.value = std::min(unlimited, (sum + more).value);
  };
  for (const NodeId node : nodes) {
    if (!ledger.open(node)) continue;
    const Room& room = ledger.room(node);
    for (const Pool& pool : room.pools) {
      if (fit.part_of(pool.kind).any()) gpus += pool.free();
    }
    add(host.cpus, room.host.cpus);
    add(host.memory, room.host.memory);
    add(host.disk, room.host.disk);
  }
  std::vector<Shortfall> lacks;
  if (const MilliGpus need = in_thousandths(form.gpus); need > gpus)
    lacks.push_back({Resource::gpus, need.value, gpus.value});
  add_host_shortfalls(form.host, host, lacks);
  return lacks;
}

std::vector<Holder> holders_of(const Ledger& ledger, std::span<const NodeId> nodes, const Fit& fit,
                               const std::vector<Shortfall>& lacks) {
  std::set<JobId> jobs;
  for (const NodeId node : nodes) {
    for (const auto& [job, replicas] : ledger.holders(node)) jobs.insert(job);
    for (const Ledger::Seat& seat : ledger.seats(node)) jobs.insert(seat.job);
  }
  std::vector<Holder> holders;
  for (const Shortfall& lack : lacks) {
    for (const JobId job : jobs) {
      Holder holder{job, lack.resource, 0, ledger.placement(job).empty(), lack.counter};
      for (const Replica& replica : holder.kept ? ledger.planned(job) : ledger.placement(job)) {
        if (std::ranges::binary_search(nodes, replica.node))
          holder.amount += amount_held(ledger.cluster(), replica, fit, lack);
      }
      if (holder.amount > 0) holders.push_back(holder);
    }
  }
  return holders;
}

}  // namespace allot
