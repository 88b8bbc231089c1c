#pragma once

#include <vector>

#include "core/tally.hpp"

namespace allot {

// What each queue uses, wants and deserves, and so which goes next. It knows nothing of placement.
class Shares {
 public:
  // The lower, the sooner.
  struct Standing {
    enum class Class { within_quota, within_share, beyond };

    Class reach = Class::beyond;
    bool weightless = false;
    double use = 0;  // now, plus the recent mean, over the weight

    auto operator<=>(const Standing&) const = default;
  };

  // What a job counts for in each book of the ledger, and what it wants.
  struct Account {
    Charge present;
    Charge planned;
    GpuUnits demand;
    Charge firm;  // of what is planned
  };

  // Forgets all use and demand, but not history.
  void configure(const Rules& rules, std::size_t kinds, Time now);
  void set_capacity(const Usage& capacity);
  // What jobs still use of hardware that is out of service: all of them, and the firm ones.
  void set_beyond(const Usage& all, const Usage& firm);
  QueueId queue(const std::string& name);
  void book(QueueId leaf, const Account& before, const Account& after, Time now);

  const QueueTree& tree() const { return tree_; }
  const Tally& present() const { return present_; }
  const Tally& planned() const { return planned_; }
  const Tally& firm() const { return firm_; }
  // Counts in a job that is not there, or with -1 counts one out. The caller undoes it.
  void suppose(QueueId leaf, const Charge& charge, bool firm, int sign) const;
  // Evictions under way count as done.
  const Usage& use(QueueId queue) const { return planned_.use(queue); }

  GpuUnits share(QueueId queue) const;
  // Whether the queue, using `use` with a job of `leaf` among it, has a right to that by quota.
  bool entitled(QueueId queue, QueueId leaf, const Usage& use, const Charge& charge) const;
  // No job with more GPUs than this is entitled to them at this queue.
  GpuUnits quota_room(QueueId queue) const;
  // Whether, using `use`, the queue is above its quota in something of which `loss` takes some.
  // CPUs and memory count only if `claimant` has a quota of them.
  bool over_quota(QueueId queue, const Usage& use, const Charge& loss, QueueId claimant) const;
  Standing standing(QueueId queue, Standing::Class reach, Time now) const;
  // How far the queue goes if it, or a leaf below it, starts such a job.
  Standing::Class class_of(QueueId queue, QueueId leaf, const Charge& charge) const;

  GpuUnits recent_use(QueueId queue, Time now) const;
  void restore_recent_use(QueueId queue, GpuUnits recent, Time at);

 private:
  struct History {
    double recent = 0;  // mean use, as of `changed`
    Time changed;
  };
  struct Portion {
    std::int64_t demand = 0;
    // With idle quota that it does not lend: the least that it takes up, the most, and the result.
    std::int64_t unlent = 0;
    std::int64_t most = 0;
    std::int64_t given = 0;
    std::int64_t share = 0;
  };

  void add_demand(QueueId leaf, GpuUnits change);
  void age(QueueId queue, Time now);
  double recent(QueueId queue, Time now) const;
  void measure(QueueId queue) const;
  void divide(QueueId queue) const;
  std::int64_t fill(std::vector<QueueId> wanting, std::int64_t left) const;

  QueueTree tree_;
  Millis half_life_{1};
  Tally present_{Bar::Kind::lend};
  mutable Tally planned_{Bar::Kind::lend};
  mutable Tally firm_{Bar::Kind::firm};
  std::vector<History> history_;
  mutable std::vector<Portion> portions_;
  mutable bool divided_ = false;
};

}  // namespace allot
