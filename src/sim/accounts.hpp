#pragma once

#include <array>
#include <set>
#include <vector>

#include "core/scheduler.hpp"

namespace allot {

// Where the GPU time of a replay went. The classes add up to capacity times time.
struct GpuSeconds {
  double busy = 0;
  double starting = 0;
  double free = 0;
  std::array<double, stranding_count> stranded{};  // by `Stranding`
};

// Puts each GPU-second of a replay into one class. A step costs what changed in it.
class Accounts {
 public:
  explicit Accounts(const Scheduler& scheduler);

  // A job's life, in this order.
  void start(const Placement& placement);
  void become_ready(const Placement& placement);
  void end(const Placement& placement, bool was_ready);

  // Counts a span of time during which nothing changed.
  void pass(Millis span);

  const GpuSeconds& totals() const { return totals_; }
  double allocated_gpus() const;

 private:
  using Micro = std::int64_t;  // millionths of a GPU

  struct NodeAccount {
    Micro free = 0;
    std::array<int, stranding_count> causes{};  // how many waiting shapes each one keeps out
  };

  Micro amount_of(const Replica& replica) const;
  void book(const Placement& placement, int sign, Micro& rate);
  // Adds the node's free GPUs to the rate of their class, or with -1 takes them out.
  void count(const NodeAccount& account, int sign);
  void recount(NodeId node, const std::vector<ShapeId>& shapes, int sign);
  void follow_waiting_shapes();

  const Scheduler* scheduler_;
  std::vector<NodeAccount> nodes_;
  std::set<NodeId> changed_;
  std::vector<ShapeId> waiting_;  // those that want GPUs
  Micro busy_ = 0;
  Micro starting_ = 0;
  Micro free_ = 0;
  std::array<Micro, stranding_count> stranded_{};
  GpuSeconds totals_;
};

}  // namespace allot
