#include "core/tally.hpp"

#include <algorithm>

namespace allot {

void Tally::refit(const QueueTree& tree, bool keep_use) {
  if (!keep_use) entries_.clear();
  extend(tree);
  sum_up(tree, whole_cluster);
}

void Tally::sum_up(const QueueTree& tree, QueueId queue) {
  Entry& entry = entries_[queue];
  entry.below = tree[queue].children.empty() ? entry.use : Usage{};
  for (const QueueId child : tree[queue].children) {
    sum_up(tree, child);
    const Usage claimed = claim(tree, child);
    for (Dimension each = 0; each < tree.dimensions(); ++each) entry.below[each] += claimed[each];
  }
}

Usage Tally::raised(const QueueTree& tree, QueueId queue, Usage below) const {
  const Usage& floor = floor_of(tree[queue]);
  std::int64_t by_model = 0;
  for (Dimension each = 0; each < tree.dimensions(); ++each) {
    below[each] = std::max(below[each], floor[each]);
    if (each >= other_models) by_model += below[each];
  }
  below[all_gpus] = std::max(below[all_gpus], by_model);
  return below;
}

// What the parent's `below` would be if the queue's were this.
Usage Tally::below_parent(const QueueTree& tree, QueueId queue, const Usage& below) const {
  const Usage before = claim(tree, queue);
  const Usage after = raised(tree, queue, below);
  Usage sum = entries_[tree[queue].parent].below;
  for (Dimension each = 0; each < tree.dimensions(); ++each)
    sum[each] += after[each] - before[each];
  return sum;
}

void Tally::add(const QueueTree& tree, QueueId leaf, const Charge& charge, int sign) {
  Usage below = entries_[leaf].below.with(charge, sign);
  for (QueueId queue = leaf;; queue = tree[queue].parent) {
    const Usage above = queue == whole_cluster ? below : below_parent(tree, queue, below);
    entries_[queue].use.add(charge, sign);
    entries_[queue].below = below;
    if (queue == whole_cluster) return;
    below = above;
  }
}

std::optional<Bar> Tally::bar(const QueueTree& tree, QueueId leaf, const Charge& charge,
                              std::optional<QueueId> only) const {
  const bool floors = kind_ == Bar::Kind::firm ? tree.has_quotas() : tree.withholds();
  if (!floors && !tree[leaf].limited) return std::nullopt;
  Usage below = entries_[leaf].below.with(charge);
  for (QueueId queue = leaf;; queue = tree[queue].parent) {
    if (only.value_or(queue) == queue) {
      if (const std::optional<Bar> found = bar_at(tree, queue, below, charge)) return found;
    }
    if (queue == whole_cluster) return std::nullopt;
    below = below_parent(tree, queue, below);
  }
}

GpuUnits Tally::slack(const QueueTree& tree, QueueId leaf, QueueId level) const {
  GpuUnits sum;
  for (QueueId queue = leaf; queue != level; queue = tree[queue].parent) {
    const Usage& floor = floor_of(tree[queue]);
    // With floors by model, this is only a bound.
    sum += tree.intricate() ? claim(tree, queue).gpus()
                            : std::max(floor.gpus() - entries_[queue].below.gpus(), {});
  }
  return sum;
}

GpuUnits Tally::room_at(const QueueTree& tree, QueueId leaf, QueueId level, GpuUnits held,
                        GpuUnits added) const {
  const Entry& entry = entries_[level];
  const bool root = level == whole_cluster;
  const GpuUnits most = tree[level].limit.gpus() + (root ? beyond_.gpus() : GpuUnits{});
  const GpuUnits under_limit = root ? GpuUnits{unlimited} : most - entry.use.gpus() - held;
  const GpuUnits own = slack(tree, leaf, level);
  const bool others_idle = entry.below.gpus() - entry.use.gpus() > own + held - added;
  if (!others_idle) return under_limit;
  return std::min(under_limit, own + std::max(most - entry.below.gpus() - added, {}));
}

std::optional<Bar> Tally::bar_at(const QueueTree& tree, QueueId queue, const Usage& below,
                                 const Charge& charge) const {
  if (queue != whole_cluster && !tree[queue].limited) return std::nullopt;
  const Entry& entry = entries_[queue];
  const Usage use = entry.use.with(charge);
  for (const Dimension each : {charge.model, all_gpus, cpus_dimension, memory_dimension}) {
    if (use[each] == entry.use[each] ||
        (each == other_models && tree.dimensions() == first_named_model))
      continue;
    const std::int64_t most =
        tree[queue].limit[each] + (queue == whole_cluster ? beyond_[each] : 0);
    if (queue != whole_cluster && use[each] > most)
      return Bar{Bar::Kind::limit, queue, each, use[each] - most};
    // With no idle floor in the way, the cluster is merely full, which is for placement to say.
    if (below[each] > most && below[each] > entry.below[each] && below[each] > use[each])
      return Bar{kind_, queue, each, below[each] - std::max(most, entry.below[each])};
  }
  return std::nullopt;
}

}  // namespace allot
