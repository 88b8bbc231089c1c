#pragma once

#include <map>
#include <unordered_map>

#include "core/action.hpp"
#include "core/clearing.hpp"
#include "core/gate.hpp"

namespace allot {

// The rules of eviction, as they apply to one waiting job on one model.
class Warrant final : public Judge {
 public:
  // With `credit`, what the job takes from its own side counts toward keeping that within its quota
  // or share.
  Warrant(const State& state, const Job& job, const Charge& charge, bool credit);
  Warrant(const Warrant&) = delete;
  Warrant& operator=(const Warrant&) = delete;
  ~Warrant() override = default;

  // The most that a rule might let the job take from another queue; none if nothing.
  std::optional<GpuUnits> most_from(QueueId leaf) const;
  // Whether it may take from queues that are above their quota but not their share.
  bool reaches_quotas() const;
  // The victims in the order in which to stop them, if the rules allow them all together.
  std::optional<std::vector<Victim>> verdict(const Cleared& cleared);

  bool rules_out(const Ledger::Seat& seat) const override;
  Fate fate_of(const Job& other) const override;
  bool allows(const Unit& unit) const override;
  Harm harm(const Unit& unit) const override;
  void take(const Unit& unit, int sign) override;
  bool stops(const Job& other) const override { return taken_of(other) > spare_of(other); }
  bool wants_more() const override;
  bool eases(const Job& other) const override;

 private:
  // What the job's queue, or one above it, may claim from its siblings.
  struct Power {
    bool entitled = false;
    bool within_share = false;
    bool runs_nothing = false;
  };
  // A queue that has lost something.
  struct Loser {
    Usage use;
    std::map<Charge, int> losses;  // counted
  };

  const Usage& use(QueueId queue) const;
  Power power_with(QueueId ours, const Usage& use) const;
  Power power(QueueId ours, bool hopeful) const;
  int taken_of(const Job& other) const;
  static int spare_of(const Job& other);
  static Charge loss_of(const Job& other, int replicas);
  Charge further_loss(const Job& other, int replicas) const;
  void lose(const Job& other, const Charge& loss, int sign);

  std::optional<Rule> rule_at_home(const Job& other) const;
  bool may_reclaim(QueueId ours, QueueId theirs, const Charge& loss) const;
  bool is_fair(const Job& other, const Power& power, const Usage& left, const Charge& loss) const;
  bool allows(const Job& other, const Charge& loss, bool hopeful) const;
  bool is_a_guest(const Job& other) const;

  const State* state_;
  const Job* job_;
  Charge charge_;
  bool credit_;
  const Hold* hold_;
  bool gated_;                 // the queues bar it, or may once a victim leaves unlent quota idle
  std::vector<Power> powers_;  // as things stand, by depth
  std::unordered_map<JobId, int> taken_;  // replicas
  std::map<QueueId, Loser> losers_;
};

// A bound on `Warrant::most_from` that needs no job: none of `queue` with more GPUs than this may
// take a replica of `seat` GPUs from the `other` queue. Below zero if none at all may.
GpuUnits largest_taker(const State& state, QueueId queue, QueueId other, GpuUnits seat);

}  // namespace allot
