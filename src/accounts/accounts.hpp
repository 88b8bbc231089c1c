#pragma once

#include <array>
#include <map>
#include <vector>

#include "accounts/strandings.hpp"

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

enum class Use { starting, busy, idle };

// Who has some GPUs, and what they do with them.
struct Tenancy {
  Use use;
  std::string_view user;
  std::string_view queue;
};

// Puts each GPU-second of a replay into one class. A step costs what changed in it.
class Accounts {
 public:
  explicit Accounts(const Scheduler& scheduler);

  void take(const Placement& placement, const Tenancy& by) { book(placement, by.use, +1); }
  void give_back(const Placement& placement, const Tenancy& by) { book(placement, by.use, -1); }
  void change_use(const Placement& placement, const Tenancy& from, Use to);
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
