#pragma once

#include "core/policy.hpp"

namespace allot {

// One way to put a replica in a room: on GPUs of `kind` that are in this state.
struct Option {
  // Before the policy's rank: whether it takes a slice where a share was asked for (-1), or
  // reaches across NUMA nodes (1) or NVLink islands (2).
  int strain = 0;
  Rank rank{INT64_MAX};
  KindId kind = 0;
  GpuStock state;
  int start = 0;  // of a slice
};

// A replica on these GPUs, which are of that kind. `start` is that of its slice, if it has one.
Replica replica_on(const Fit& fit, NodeId node, std::vector<std::size_t> gpus, KindId kind,
                   int start);

// Chooses a node's GPUs for replicas.
class Seater {
 public:
  // With no policy, a share goes to the fullest GPU that takes it.
  explicit Seater(const Policy* policy) : policy_(policy) {}

  // The best way for one of `replicas`. `cost` is the policy's of the room.
  // REQUIRES: the room has a slot.
  Option best_option(const Room& room, double cost, const Fit& fit, int replicas);

  // Appends that many replicas, and takes them and the rest of any GPU they share from `stock`.
  // Returns the sum of their scores. REQUIRES: the stock has the slots.
  std::int64_t seat(const Fit& fit, NodeId node, int replicas, Stock& stock, Placement& placement);

 private:
  Rank rank(const Room& room, double cost, const Fit& fit, std::size_t pool, GpuPart left);

  const Policy* policy_;
  Room after_;  // kept between calls, so that its buffers are reused
};

}  // namespace allot
