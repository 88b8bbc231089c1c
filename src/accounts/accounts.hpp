#pragma once

#include <array>
#include <functional>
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

// Who has some GPUs, and what they do with them.
struct Tenancy {
  Use use;
  std::string_view user;
  std::string_view queue;
};

// So many of a node's GPUs are in one class.
struct Item {
  std::string model;
  std::string name;   // of the class, but never "stranded": that is what is free while jobs wait
  std::string cause;  // why it is unavailable
  std::string user;
  std::string queue;
  GpuUnits gpus;

  auto operator<=>(const Item&) const = default;
};

// Puts each GPU into one class at each moment. A step costs what changed in it.
class Accounts {
 public:
  // One word for why a GPU is out of service.
  using WhyClosed = std::function<std::string(const Target&)>;

  // What no job has.
  struct Unused {
    GpuUnits unavailable;
    GpuUnits held;
    GpuUnits loose;  // free or stranded

    void add(const Unused& other, int sign);
  };

  // Without `why_closed` it keeps only the totals, which is quicker, and has no `items`.
  explicit Accounts(const Scheduler& scheduler, WhyClosed why_closed = {});

  void take(const Placement& placement, const Tenancy& by) { book(placement, by, +1); }
  void give_back(const Placement& placement, const Tenancy& by) { book(placement, by, -1); }
  void change_use(const Placement& placement, const Tenancy& from, Use to);
  // Hardware there has gone out of service, or come back.
  void touch(NodeId node);
  // Before and after each decision.
  void follow_claims();

  // Counts a span of time during which nothing changed.
  void pass(Millis span);
  const GpuSeconds& totals() const { return totals_; }
  double allocated_gpus() const;

  // Takes in the changes. What follows is as of then.
  void refresh(Time now);
  const State& state() const { return scheduler_->state(); }
  const Backlog& backlog() const { return scheduler_->backlog(); }
  bool anyone_waits() const { return strandings_.anyone_waits(); }
  // Why what is loose there is stranded, or was when a job last waited.
  Stranding cause_on(NodeId node) const { return strandings_.cause_on(node); }
  const Unused& unused_on(NodeId node) const { return nodes_[node].unused; }
  std::map<std::size_t, Unused> unused_by_gpu(NodeId node) const;
  std::string why_closed(const Target& gpu) const { return why_closed_(gpu); }
  std::vector<Item> items(NodeId node) const;
  // Changes whenever the node's items may have.
  std::uint64_t version_of(NodeId node) const { return nodes_[node].version; }

 private:
  using Tenant = std::tuple<std::string, Use, std::string, std::string>;  // model, user, queue
  struct NodeAccount {
    std::vector<GpuUnits> taken;  // by GPU
    std::map<Tenant, GpuUnits> tenants;
    Unused unused;
    bool touched = false;
    std::uint64_t version = 0;
  };

  GpuUnits& rate(Use use) { return in_use_.at(static_cast<std::size_t>(use)); }
  void book(const Placement& placement, const Tenancy& by, int sign);
  void book_use(const Replica& replica, const Tenancy& by, int sign);
  void follow_kept_places();
  // Calls `visit(gpu, unused)` for each GPU of which something is.
  template <class Visit>
  void measure(NodeId node, Visit visit) const;

  const Scheduler* scheduler_;
  WhyClosed why_closed_;
  Strandings strandings_;
  std::vector<NodeAccount> nodes_;
  std::vector<NodeId> touched_;
  // What was held at the last refresh.
  std::map<JobId, Placement> held_;
  std::map<NodeId, GpuSet> reserved_;
  std::array<GpuUnits, 3> in_use_{};  // by `Use`
  Unused unused_;
  std::array<GpuUnits, stranding_count> stranded_{};
  Time now_;
  GpuSeconds totals_;
};

// What the replica has of each of its GPUs. REQUIRES: it has some.
GpuUnits units_on_each(const Cluster& cluster, const Replica& replica);

// What a server or a cluster tells of itself, to have its accounts drawn up as they stand.
struct Standing {
  const Scheduler* scheduler;
  Time now;
  std::function<Tenancy(JobId)> tenancy;
  Accounts::WhyClosed why_closed;
};

Accounts draw_up(const Standing& standing);

}  // namespace allot
