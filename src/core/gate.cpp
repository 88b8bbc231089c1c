#include "core/gate.hpp"

#include <algorithm>

namespace allot {
namespace {

// While it lives, the queues count a charge that they do not have, or leave out one that they do.
class Supposition {
 public:
  Supposition(const State& state, const Job& job, const Charge& charge, int sign)
      : state_(&state), job_(&job), charge_(charge), sign_(sign) {
    state.shares.suppose(job.queue, charge, !job.preemptible, sign);
  }
  Supposition(const Supposition&) = delete;
  Supposition& operator=(const Supposition&) = delete;
  ~Supposition() { state_->shares.suppose(job_->queue, charge_, !job_->preemptible, -sign_); }

 private:
  const State* state_;
  const Job* job_;
  Charge charge_;
  int sign_;
};

// No eviction can lift a bar on firm jobs, so that is the one to report.
std::optional<Bar> own_bar(const State& state, const Job& job, const Charge& charge) {
  if (!job.preemptible) {
    const std::optional<Bar> bar = state.shares.firm().bar(state.tree(), job.queue, charge);
    if (bar && bar->kind == Bar::Kind::firm) return bar;
  }
  return state.shares.planned().bar(state.tree(), job.queue, charge);
}

std::optional<Bar> bar_beside(const State& state, const Job& job, const Charge& charge,
                              const Hold& hold) {
  const Job& holder = state.job(hold.job);
  if (job.queue == holder.queue && job.priority > holder.priority) return std::nullopt;
  for (const Hold::Room& room : hold.rooms) {
    const bool firm = room.kind == Bar::Kind::firm;
    if ((firm && job.preemptible) || !state.tree().contains(room.queue, job.queue)) continue;
    if (room.kind == Bar::Kind::lend && job.queue != holder.queue &&
        state.tree().within_quota(job.queue, state.shares.use(job.queue).with(charge), charge)) {
      continue;
    }
    const Supposition running(state, holder, hold.charge, +1);
    const Tally& tally = firm ? state.shares.firm() : state.shares.planned();
    const std::optional<Bar> bar = tally.bar(state.tree(), job.queue, charge, room.queue);
    if (bar && bar->kind == room.kind) return bar;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Barrier> planned_barrier(const State& state, const Job& job, const Charge& charge) {
  const bool claiming = job.stage == Stage::claiming;
  std::optional<Supposition> unclaimed;
  if (claiming) unclaimed.emplace(state, job, job.account.planned, -1);
  if (const std::optional<Bar> bar = own_bar(state, job, charge)) return Barrier{*bar};
  if (claiming && charge.gpus <= job.account.planned.gpus) return std::nullopt;  // it has the room
  for (const Hold& hold : state.holds.all) {
    if (hold.job == job.id) break;  // later holders wait behind it
    if (hold.rooms.empty()) continue;
    if (const std::optional<Bar> bar = bar_beside(state, job, charge, hold))
      return Barrier{*bar, hold.job};
  }
  return std::nullopt;
}

std::optional<Barrier> barrier(const State& state, const Job& job, const Charge& charge) {
  if (const std::optional<Barrier> planned = planned_barrier(state, job, charge)) return planned;
  if (state.departing.empty()) return std::nullopt;
  const std::optional<Bar> bar = state.shares.present().bar(state.tree(), job.queue, charge);
  return bar ? std::optional(Barrier{.bar = *bar, .passing = true}) : std::nullopt;
}

namespace {

// What a queue may take at one level of the tree, once the holds there have theirs.
struct LevelRoom {
  GpuUnits for_all;
  GpuUnits for_firm;
  bool limit_held = false;
  bool firm_held = false;
  bool lend_held = false;
};

void deduct_hold(const State& state, QueueId leaf, int priority, const Hold& hold,
                 const Hold::Room& held_room, LevelRoom& room) {
  if (held_room.kind == Bar::Kind::lend) {
    room.lend_held = true;
    return;
  }
  (held_room.kind == Bar::Kind::firm ? room.firm_held : room.limit_held) = true;
  const QueueId theirs = state.job(hold.job).queue;
  if (theirs == leaf && priority > state.job(hold.job).priority) return;
  const QueueTree& tree = state.tree();
  const QueueId level = held_room.queue;
  const GpuUnits held = hold.charge.gpus;
  if (held_room.kind == Bar::Kind::firm) {
    const Tally& firm = state.shares.firm();
    const GpuUnits added = std::max(held - firm.slack(tree, theirs, level), {});
    const GpuUnits own_quota = theirs == leaf ? held - added : GpuUnits{};
    room.for_firm =
        std::min(room.for_firm, firm.room_at(tree, leaf, level, held, added) - own_quota);
  } else {
    room.for_all = std::min(
        room.for_all, tree[level].limit.gpus() - state.shares.planned().use(level).gpus() - held);
  }
}

}  // namespace

Leeway leeway_of(const State& state, QueueId leaf, int priority) {
  const QueueTree& tree = state.tree();
  Leeway leeway;
  for (QueueId level = leaf;; level = tree[level].parent) {
    if (level != whole_cluster && !tree[level].limited) continue;
    LevelRoom room{state.shares.planned().room_at(tree, leaf, level),
                   state.shares.firm().room_at(tree, leaf, level), level == whole_cluster,
                   level == leaf || !tree.has_quotas(), level == leaf || !tree.withholds()};
    leeway.firm_by_evicting = std::min(leeway.firm_by_evicting, std::max(room.for_firm, {}));
    for (const Hold& hold : state.holds.all) {
      for (const Hold::Room& held : hold.rooms) {
        if (held.queue == level) deduct_hold(state, leaf, priority, hold, held, room);
      }
    }
    leeway.preemptible = std::min(leeway.preemptible, std::max(room.for_all, {}));
    leeway.firm = std::min({leeway.firm, leeway.preemptible, std::max(room.for_firm, {})});
    leeway.unheld_limit |= !room.limit_held || !room.lend_held;
    leeway.unheld_firm_room |= !room.firm_held;
    if (level == whole_cluster) return leeway;
  }
}

}  // namespace allot
