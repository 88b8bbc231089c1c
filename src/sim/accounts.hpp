#pragma once

#include <array>
#include <map>
#include <vector>

#include "sim/strandings.hpp"

namespace allot {

// Where the GPU time of a replay went. The classes add up to capacity times time.
struct GpuSeconds {
  double busy = 0;
  double starting = 0;
  double idle = 0;
  double held = 0;
  double free = 0;
  double unavailable = 0;
  std::array<double, stranding_count> stranded{};  // by `Stranding`
};

// Puts each GPU-second of a replay into one class. A step costs what changed in it.
class Accounts {
 public:
  enum class Use { starting, busy, idle };

  explicit Accounts(const Scheduler& scheduler);

  void take(const Placement& placement, Use use) { book(placement, use, +1); }
  void give_back(const Placement& placement, Use use) { book(placement, use, -1); }
  void change_use(const Placement& placement, Use from, Use to);
  // Hardware there has gone out of service, or come back.
  void touch(NodeId node);
  // Before and after each decision.
  void follow_claims();

  // Counts a span of time during which nothing changed.
  void pass(Millis span);

  const GpuSeconds& totals() const { return totals_; }
  double allocated_gpus() const;

 private:
  // What no job has.
  struct Unused {
    GpuUnits unavailable;
    GpuUnits held;
    GpuUnits loose;  // free or stranded

    void add(const Unused& other, int sign);
  };
  struct NodeAccount {
    std::vector<GpuUnits> taken;  // by GPU
    Unused unused;
    bool touched = false;
  };

  GpuUnits& rate(Use use) { return in_use_.at(static_cast<std::size_t>(use)); }
  void book(const Placement& placement, Use use, int sign);
  void follow_kept_places();
  Unused measure(NodeId node) const;

  const Scheduler* scheduler_;
  Strandings strandings_;
  std::vector<NodeAccount> nodes_;
  std::vector<NodeId> touched_;
  // What was held when time last passed.
  std::map<JobId, Placement> held_;
  std::map<NodeId, GpuSet> reserved_;
  std::array<GpuUnits, 3> in_use_{};  // by `Use`
  Unused unused_;
  Time now_;
  GpuSeconds totals_;
};

}  // namespace allot
