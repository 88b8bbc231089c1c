#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ledger.hpp"
#include "core/shape.hpp"

namespace allot {

enum class Resource {
  gpus,        // whole GPUs, in thousandths
  gpu_share,   // thousandths of one GPU
  gpu_memory,  // MiB of one GPU
  cpus,        // millicores
  memory,      // MiB
  disk,        // MiB
};

struct Shortfall {
  Resource resource;
  std::int64_t need = 0;
  std::int64_t free = 0;
  int gpus = 1;  // for a share: on how many GPUs it is lacking; `free` is of the fullest of those
};

// A job that has some of what is short: `amount` of `resource`.
struct Holder {
  JobId job = 0;
  Resource resource;
  std::int64_t amount = 0;
};

// Why a job does not start. Every view of that question renders this one record.
struct Refusal {
  bool never = false;  // it would not fit even alone; the amounts are then capacities
  int replicas = 1;
  int replicas_that_fit = 0;  // on the best model
  // The node that is nearest to taking more replicas, what it lacks for them, and who has that.
  std::optional<NodeId> node;
  int replicas_there = 0;  // how many the shortfalls are reckoned for
  std::vector<Shortfall> shortfalls;
  std::vector<Holder> holders;
  // If no hardware qualifies at all: the constraints that together rule it out.
  std::vector<std::string> constraints;
};

// Whether all replicas fit in what is free.
bool fits(const Ledger& ledger, const Fit& fit);

// Explains why they do not. `idle` is the same cluster with nothing running.
Refusal explain_refusal(const Ledger& ledger, const Ledger& idle, const Fit& fit);

// Why a node's free GPUs are of no use to a waiting job, in order of precedence.
enum class Stranding { cpus, memory, disk, fragmentation, placement };
inline constexpr std::size_t stranding_count = 5;

Stranding stranding(const Ledger& ledger, NodeId node, const Fit& fit);

}  // namespace allot
