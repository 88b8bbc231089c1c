#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/budget.hpp"
#include "core/ledger.hpp"
#include "core/rules.hpp"

namespace allot {

// What each power budget has drawn on it, by each of the ledger's books.
//
// Power belongs to the whole board, so a GPU counts in full from its first share or slice on. It
// counts at its limit until it has been measured with the jobs that it now has.
class Grid {
 public:
  enum Book : std::size_t { present, planned };

  // What is known of GPUs stays, and so do the meters of budgets that keep their names.
  void configure(const Rules& rules, const Ledger& ledger, Time now);
  // The replica's GPUs have been given to a job, so what was measured there before is void.
  void light(const Replica& replica, Time at);
  // After the ledger has changed there.
  void follow(const Ledger& ledger, NodeId node);
  void hear(const PowerNews& news, const Ledger& ledger);
  // Forgets stale readings, and says whether there were any.
  bool expire(const Ledger& ledger, Time now);
  Time next_expiry() const { return next_expiry_; }
  // All that it has heard and that still holds.
  PowerNews heard() const;

  bool any() const { return !circuits_.empty(); }
  std::size_t size() const { return circuits_.size(); }
  const Budget& budget(BudgetId id) const { return circuits_[id].budget; }
  const std::vector<BudgetId>& budgets_on(NodeId node) const { return outlets_[node].budgets; }
  Watts base(BudgetId id) const { return circuits_[id].base; }
  Watts spare(BudgetId id, Book book) const {
    return budget(id).usable - circuits_[id].draw.at(book);
  }
  // Whether any reading bears on it.
  bool is_measured(BudgetId id) const;
  std::vector<BudgetReport> reports() const;
  // Changes whenever any budget's draw or size may have.
  std::uint64_t version() const { return version_; }

  // These REQUIRE that a budget covers the node.
  Watts limit(NodeId node, std::size_t gpu) const { return outlets_[node].gpus[gpu].limit(); }
  int users(NodeId node, std::size_t gpu, Book book) const {
    return outlets_[node].gpus[gpu].users.at(book);
  }
  // What the GPU counts for against the budget.
  Watts weight(BudgetId id, NodeId node, std::size_t gpu, Book book) const;

  // By node, the GPUs in service that are left over once the budgets are used up by the others, at
  // their limits. Each node gets its part in turn.
  std::vector<GpuSet> unpowered(const Ledger& ledger) const;

  // Whether a budget has turned a job down since `relax`. Only then does power that comes free on
  // one node concern the jobs that wait for another.
  bool pinched() const { return pinched_; }
  void pinch() const { pinched_ = true; }
  void relax() { pinched_ = false; }

 private:
  struct Socket {
    Watts stated;
    Watts reported;
    std::optional<PowerReading> reading;
    Time lit_at;
    std::array<int, 2> users{};  // replicas, by book
    bool incoming = false;       // a replica is planned there that has yet to come

    Watts limit() const { return reported.any() ? reported : stated; }
    bool is_measured() const { return reading && reading->since > lit_at; }
    Watts draw() const { return reading && is_measured() ? reading->draw : limit(); }
  };
  struct Outlet {
    std::vector<Socket> gpus;
    std::vector<BudgetId> budgets;
  };
  struct Circuit {
    Budget budget;
    Watts base;
    std::optional<PowerReading> meter;
    double scale = 1;  // of the GPUs that the meter has seen at work, to what it shows
    std::array<Watts, 2> draw;
  };

  void make_outlets(const Cluster& cluster);
  void count(NodeId node, int sign);
  void count_users(const Ledger& ledger, NodeId node);
  void recount(BudgetId id);
  void recount_all();

  std::vector<Circuit> circuits_;
  std::vector<Outlet> outlets_;  // by node; none until they are needed
  Time next_expiry_ = end_of_time;
  std::uint64_t version_ = 0;
  mutable bool pinched_ = false;
};

}  // namespace allot
