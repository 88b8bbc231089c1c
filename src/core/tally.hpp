#pragma once

#include <optional>
#include <vector>

#include "core/queue_tree.hpp"

namespace allot {

// A rule of the queues that keeps a job from starting.
struct Bar {
  enum class Kind {
    limit,  // the queue would be above its limit
    lend,   // it would use idle quota that is not lent
    firm,   // some queue could not get its quota back by evicting
  };

  Kind kind = Kind::limit;
  QueueId queue = whole_cluster;  // whose room is short
  Dimension dimension = all_gpus;
  std::int64_t excess = 0;
};

// What some set of jobs uses, by queue. Each queue also claims a floor, used or not, which the
// queues around it must leave free.
class Tally {
 public:
  // The floor is the quota for `Bar::Kind::firm`, and the unlent part of it for `lend`.
  explicit Tally(Bar::Kind kind) : kind_(kind) {}

  // After the tree has changed. Use is kept only for queues that take jobs.
  void refit(const QueueTree& tree, bool keep_use);
  // Makes room for a queue that was made on first use.
  void extend(const QueueTree& tree) { entries_.resize(tree.size()); }
  // What these jobs use of hardware that is out of service, and so beyond the capacity.
  void set_beyond(const Usage& beyond) { beyond_ = beyond; }

  void add(const QueueTree& tree, QueueId leaf, const Charge& charge, int sign);
  const Usage& use(QueueId queue) const { return entries_[queue].use; }
  const Usage& floor_of(const Queue& queue) const {
    return kind_ == Bar::Kind::firm ? queue.quota : queue.unlent;
  }
  // Its use and its floor, or those of the queues below it, whichever is more.
  Usage claim(const QueueTree& tree, QueueId queue) const {
    return raised(tree, queue, entries_[queue].below);
  }

  // The lowest rule that one more job would break; with `only`, just at that queue.
  std::optional<Bar> bar(const QueueTree& tree, QueueId leaf, const Charge& charge,
                         std::optional<QueueId> only = {}) const;

  // The GPUs that one more job of `leaf` can have before it adds to the claims below `level`.
  GpuUnits slack(const QueueTree& tree, QueueId leaf, QueueId level) const;
  // No job of `leaf` with more GPUs than this gets past `level`, if another that has `held` of them
  // has added `added` to the claims there.
  GpuUnits room_at(const QueueTree& tree, QueueId leaf, QueueId level, GpuUnits held = {},
                   GpuUnits added = {}) const;

 private:
  struct Entry {
    Usage use;
    Usage below;  // a leaf's use, or the sum of the children's claims
  };

  Usage raised(const QueueTree& tree, QueueId queue, Usage below) const;
  Usage below_parent(const QueueTree& tree, QueueId queue, const Usage& below) const;
  std::optional<Bar> bar_at(const QueueTree& tree, QueueId queue, const Usage& below,
                            const Charge& charge) const;
  void sum_up(const QueueTree& tree, QueueId queue);

  Bar::Kind kind_;
  std::vector<Entry> entries_;
  Usage beyond_;
};

}  // namespace allot
