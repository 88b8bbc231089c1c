#include "core/placer.hpp"

#include <algorithm>
#include <tuple>

#include "core/trial.hpp"

namespace allot {

template <class T, class Work>
const T& Placer::recall(std::vector<Known<T>>& known, std::size_t group, Work work_out) const {
  if (group >= known.size()) known.resize(ledger_->groups().size());
  const std::uint64_t serial = ledger_->groups()[group].serial;
  if (known[group].serial != serial || known[group].lesson != lesson_)
    known[group] = {serial, lesson_, work_out()};
  return known[group].value;
}

std::optional<Placement> Placer::place(JobId job, const Fit& fit) {
  if (policy_->adapt(*ledger_)) ++lesson_;
  constexpr std::size_t most_shapes_remembered = 128;
  if (choices_.size() > most_shapes_remembered) choices_.clear();
  for (const FilterId preferred : fit.shape().preferred_kinds) {
    const Fit narrowed = fit.only(ledger_->cluster().filters[preferred]);
    Choices known;
    if (auto placement = place_without_preference(job, narrowed, known)) return placement;
  }
  return place_without_preference(job, fit, choices_[&fit]);
}

std::optional<Placement> Placer::place_without_preference(JobId job, const Fit& fit,
                                                          Choices& known) {
  if (fit.shape().replicas == 1) {
    const std::optional<Choice> choice = choose_node(job, fit, 1, known);
    if (!choice) return std::nullopt;
    return Placement{realise(fit, choice->node, choice->option, {})};
  }
  std::optional<Gang> best;
  for (const std::string& model : fit.models()) {
    std::optional<Gang> gang = place_gang_on_one_model(job, fit.only(model));
    if (gang &&
        (!best || std::tie(gang->nodes, gang->score) < std::tie(best->nodes, best->score))) {
      best = std::move(gang);
    }
  }
  if (!best) return std::nullopt;
  return std::move(best->placement);
}

std::optional<Placer::Gang> Placer::place_gang_on_one_model(JobId job, const Fit& fit) {
  if (count_slots(*ledger_, fit) < fit.shape().replicas) return std::nullopt;
  Trial trial(*ledger_);
  Choices known;
  Gang gang;
  for (int wanted = fit.shape().replicas; wanted > 0; ++gang.nodes) {
    const std::optional<Choice> choice = choose_node(job, fit, wanted, known);
    if (!choice) return std::nullopt;
    std::vector<std::size_t> used;
    for (int slot = 0; slot < choice->slots; ++slot, --wanted) {
      const Room room = ledger_->room_without(choice->node, used);
      const Option option = best_option(room, policy_->cost(room), fit);
      Replica replica = realise(fit, choice->node, option, used);
      trial.take(job, replica);
      used.insert(used.end(), replica.gpus.begin(), replica.gpus.end());
      gang.score += option.rank.score;
      gang.placement.push_back(std::move(replica));
    }
  }
  return gang;
}

// The node that takes most of the `wanted` replicas and has none of the job's yet.
std::optional<Placer::Choice> Placer::choose_node(JobId job, const Fit& fit, int wanted,
                                                  Choices& known) {
  const auto order = [](const Choice& choice) {
    return std::tuple(-choice.slots, choice.option.rank, choice.node);
  };
  const auto open = [&](NodeId node) {
    return fit.allows(node) &&
           (wanted == fit.shape().replicas || !ledger_->holders(node).contains(job));
  };
  const std::vector<Ledger::Group>& groups = ledger_->groups();
  const MilliGpus demand = fit.demand();
  std::optional<Choice> best;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const Ledger::Group& group = groups[index];
    if (group.largest_fit < demand || !group.room.host.covers(fit.shape().host)) continue;
    Choice choice = recall(known, index, [&] {
      const int slots = fit.slots(group.room);
      if (slots == 0) return Choice{};
      const double cost = recall(costs_, index, [&] { return policy_->cost(group.room); });
      return Choice{0, slots, best_option(group.room, cost, fit)};
    });
    choice.slots = std::min(choice.slots, wanted);
    // Few groups would win even with node 0, and only those have their nodes looked at.
    if (choice.slots == 0 || (best && order(*best) < order(choice))) continue;
    const auto node = std::ranges::find_if(group.nodes, open);
    if (node == group.nodes.end()) continue;
    choice.node = *node;
    if (!best || order(choice) < order(*best)) best = choice;
  }
  return best;
}

// REQUIRES: the room has a slot.
Placer::Option Placer::best_option(const Room& room, double cost, const Fit& fit) {
  const int count = fit.shape().gpu_count();
  Option best{{INT64_MAX}};
  const auto consider = [&](std::size_t pool, GpuPart left) {
    const KindId kind = count > 0 ? room.pools[pool].kind : 0;
    after_ = room;
    after_.host.add(fit.shape().host, -1);
    if (count > 0) after_.pools[pool].take(left, fit.part_of(kind), count);
    const Rank rank = policy_->rank(cost, after_);
    if (rank < best.rank) best = {rank, kind, left};
  };
  if (count == 0) consider(0, {});
  for (std::size_t index = 0; index < room.pools.size(); ++index) {
    const Pool& pool = room.pools[index];
    const GpuPart part = fit.part_of(pool.kind);
    if (!part.any()) continue;
    GpuPart previous;
    for (const GpuPart left : pool.parts) {
      if (left >= part && left != previous) consider(index, left);
      previous = left;
    }
    if (pool.whole >= count) consider(index, pool.one());
  }
  return best;
}

// Names the GPUs for an option: the first that are in the state it assumed.
Replica Placer::realise(const Fit& fit, NodeId node, const Option& option,
                        const std::vector<std::size_t>& except) const {
  Replica replica{node, fit.shape().host};
  const auto count = static_cast<std::size_t>(fit.shape().gpu_count());
  const std::vector<Gpu>& gpus = ledger_->cluster().nodes[node].gpus;
  for (std::size_t gpu = 0; replica.gpus.size() < count; ++gpu) {
    if (gpus.at(gpu).kind == option.kind && ledger_->left(node, gpu) == option.left &&
        std::ranges::count(except, gpu) == 0) {
      replica.gpus.push_back(gpu);
      replica.part = fit.part_of(option.kind);
    }
  }
  return replica;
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
