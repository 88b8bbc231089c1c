#include "core/placer.hpp"

#include <algorithm>
#include <tuple>

#include "core/trial.hpp"

namespace allot {
namespace {

// One way to put a replica in a room: on GPUs of `kind` that have `left` free.
struct Option {
  Rank rank;
  KindId kind = 0;
  GpuPart left;
};

struct Choice {
  NodeId node = 0;
  int slots = 0;
  Option option;

  auto order() const { return std::tuple(-slots, option.rank, node); }
};

// Ranks the ways to put one replica in a room.
class Ranker {
 public:
  Ranker(const Policy& policy, const Fit& fit) : policy_(&policy), fit_(&fit) {}

  // REQUIRES: the room has a slot.
  Option best(const Room& room) {
    before_ = policy_->cost(room);
    best_.reset();
    if (fit_->shape().gpu_count() == 0) consider(room, nullptr, {});
    for (const Pool& pool : room.pools) {
      const GpuPart part = fit_->part_of(pool.kind);
      if (!part.any()) continue;
      GpuPart previous;
      for (const GpuPart left : pool.parts) {
        if (left >= part && left != previous) consider(room, &pool, left);
        previous = left;
      }
      if (pool.whole >= fit_->shape().gpu_count()) consider(room, &pool, pool.one());
    }
    return best_.value_or(Option{});
  }

 private:
  void consider(const Room& room, const Pool* pool, GpuPart left) {
    after_ = room;
    after_.host.add(fit_->shape().host, -1);
    if (pool) {
      after_.pools[static_cast<std::size_t>(pool - room.pools.data())].take(
          left, fit_->part_of(pool->kind), fit_->shape().gpu_count());
    }
    const Rank rank = policy_->rank(before_, after_);
    if (!best_ || rank < best_->rank) best_ = {rank, pool ? pool->kind : 0, left};
  }

  const Policy* policy_;
  const Fit* fit_;
  double before_ = 0;
  Room after_;  // kept between calls, so that its buffers are reused
  std::optional<Option> best_;
};

// The node that takes most of the `wanted` replicas and has none of the job's yet.
std::optional<Choice> choose_node(const Ledger& ledger, Ranker& ranker, JobId job, const Fit& fit,
                                  int wanted) {
  std::optional<Choice> best;
  const MilliGpus demand = fit.demand();
  for (const Ledger::Group& group : ledger.groups()) {
    if (group.largest_fit < demand || !group.room.host.covers(fit.shape().host)) continue;
    const int slots = std::min(fit.slots(group.room), wanted);
    if (slots == 0 || (best && slots < best->slots)) continue;
    const auto node = std::ranges::find_if(group.nodes, [&](NodeId member) {
      return fit.allows(member) &&
             (wanted == fit.shape().replicas || !ledger.holders(member).contains(job));
    });
    if (node == group.nodes.end()) continue;
    const Choice choice{*node, slots, ranker.best(group.room)};
    if (!best || choice.order() < best->order()) best = choice;
  }
  return best;
}

// Names the GPUs for an option: the first that are in the state it assumed.
Replica realise(const Ledger& ledger, const Fit& fit, NodeId node, const Option& option,
                const std::vector<std::size_t>& except) {
  Replica replica{node, fit.shape().host};
  const auto count = static_cast<std::size_t>(fit.shape().gpu_count());
  const std::vector<Gpu>& gpus = ledger.cluster().nodes[node].gpus;
  for (std::size_t gpu = 0; replica.gpus.size() < count; ++gpu) {
    if (gpus.at(gpu).kind == option.kind && ledger.left(node, gpu) == option.left &&
        std::ranges::count(except, gpu) == 0) {
      replica.gpus.push_back(gpu);
      replica.part = fit.part_of(option.kind);
    }
  }
  return replica;
}

struct Gang {
  int nodes = 0;
  std::int64_t score = 0;
  Placement placement;
};

std::optional<Gang> place_gang_on_one_model(Ledger& ledger, const Policy& policy, JobId job,
                                            const Fit& fit) {
  if (count_slots(ledger, fit) < fit.shape().replicas) return std::nullopt;
  Trial trial(ledger);
  Ranker ranker(policy, fit);
  Gang gang;
  for (int wanted = fit.shape().replicas; wanted > 0; ++gang.nodes) {
    const std::optional<Choice> choice = choose_node(ledger, ranker, job, fit, wanted);
    if (!choice) return std::nullopt;
    std::vector<std::size_t> used;
    for (int slot = 0; slot < choice->slots; ++slot, --wanted) {
      const Option option = ranker.best(ledger.room_without(choice->node, used));
      Replica replica = realise(ledger, fit, choice->node, option, used);
      trial.take(job, replica);
      used.insert(used.end(), replica.gpus.begin(), replica.gpus.end());
      gang.score += option.rank.score;
      gang.placement.push_back(std::move(replica));
    }
  }
  return gang;
}

std::optional<Placement> place_gang(Ledger& ledger, const Policy& policy, JobId job,
                                    const Fit& fit) {
  std::optional<Gang> best;
  for (const std::string& model : fit.models()) {
    std::optional<Gang> gang = place_gang_on_one_model(ledger, policy, job, fit.only(model));
    if (gang &&
        (!best || std::tie(gang->nodes, gang->score) < std::tie(best->nodes, best->score))) {
      best = std::move(gang);
    }
  }
  if (!best) return std::nullopt;
  return std::move(best->placement);
}

std::optional<Placement> place_anywhere(Ledger& ledger, const Policy& policy, JobId job,
                                        const Fit& fit) {
  if (fit.shape().replicas > 1) return place_gang(ledger, policy, job, fit);
  Ranker ranker(policy, fit);
  const std::optional<Choice> choice = choose_node(ledger, ranker, job, fit, 1);
  if (!choice) return std::nullopt;
  return Placement{realise(ledger, fit, choice->node, choice->option, {})};
}

}  // namespace

std::optional<Placement> place(Ledger& ledger, const Policy& policy, JobId job, const Fit& fit) {
  for (const FilterId preferred : fit.shape().preferred_kinds) {
    const Fit narrowed = fit.only(ledger.cluster().filters[preferred]);
    if (auto placement = place_anywhere(ledger, policy, job, narrowed)) return placement;
  }
  return place_anywhere(ledger, policy, job, fit);
}

int count_slots(const Ledger& ledger, const Fit& fit) {
  const int wanted = fit.shape().replicas;
  int total = 0;
  for (const Ledger::Group& group : ledger.groups()) {
    const int slots = fit.slots(group.room);
    if (slots == 0) continue;
    for (const NodeId node : group.nodes) {
      if (fit.allows(node)) total += slots;
      if (total >= wanted) return wanted;
    }
  }
  return total;
}

}  // namespace allot
