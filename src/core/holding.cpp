#include "core/holding.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/gate.hpp"
#include "core/hold_search.hpp"
#include "core/supply.hpp"

namespace allot {
namespace {

constexpr Millis shortest_hold{1000};
constexpr int most_doublings = 20;

void put(State& state, Hold& hold, Hold next) {
  const bool alters = next.place != hold.place || next.start != hold.start ||
                      next.behind_elder != hold.behind_elder || next.blockers != hold.blockers;
  if (alters) {
    next.stuck = false;
    state.holds.moves += next.place != hold.place ? 1U : 0U;
    state.touch(hold.place);
    state.touch(next.place);
    // A job may need both what this frees and a victim elsewhere, for room under its limit.
    state.changes.loosened |= !hold.place.empty();
  }
  for (const Replica& replica : hold.place) state.holds.by_node.erase(replica.node);
  for (const Replica& replica : next.place) state.holds.by_node[replica.node] = next.job;
  const auto is_released = [&](const Replica& replica) {
    return !state.holds.by_node.contains(replica.node);
  };
  if (std::ranges::any_of(hold.place, is_released)) ++state.holds.version;
  hold = std::move(next);
}

bool is_imminent(const State& state, const Hold& hold) {
  const Job& holder = state.job(hold.job);
  return !hold.place.empty() && hold.blockers.empty() && !hold.stuck &&
         (holder.restraint == Restraint::none || hold.let_on.empty()) &&
         !planned_barrier(state, holder, hold.charge);
}

// A guest whose queue has come to be within its quota would take its place straight back.
void promote_guests(const State& state, Hold& hold) {
  const auto promoted = [&](JobId id) {
    const Job& job = state.job(id);
    return job.preemptible && outranks(state, job, hold);
  };
  hold.unsettled |= std::erase_if(hold.let_on, promoted) > 0;
}

// Whether some of the place has come to be reserved, or closes too soon for the holder.
bool is_spoilt(const State& state, const Hold& hold) {
  if (state.reservations.empty() && !state.has_hours) return false;
  const Access access(state, state.job(hold.job), Access::Manner::polite);
  return std::ranges::any_of(hold.place, [&](const Replica& replica) {
    return !access.may_use(replica.node) || uses_any(replica, access.reserved_on(replica.node));
  });
}

void review_place(State& state, Hold& hold) {
  promote_guests(state, hold);
  hold.unsettled |= state.changes.everything || is_spoilt(state, hold);
  bool at_home = false;
  std::vector<NodeId> elsewhere;
  for (const NodeId node : state.changes.nodes) {
    if (state.holds.on(node) == &hold) {
      at_home = true;
    } else if (could_improve(state, hold, node)) {
      elsewhere.push_back(node);
    }
  }
  if (!hold.unsettled && !at_home && elsewhere.empty()) return;
  std::optional<Hold> next = reconsider(state, hold, elsewhere);
  put(state, hold, next ? std::move(*next) : Hold{hold.job, hold.since, hold.charge, hold.rooms});
}

// The running jobs that count against room that is held, and with `borrowers` only those that are
// the holder's neighbours or beyond their own quota.
std::vector<const Job*> users_of_rooms(const State& state, const Hold& hold, bool borrowers) {
  std::vector<const Job*> jobs;
  for (const auto& entry : state.jobs) {
    const Job& job = entry.second;
    const auto uses = [&](const Hold::Room& room) {
      const bool firm = room.kind == Bar::Kind::firm;
      if (!state.tree().contains(room.queue, job.queue) || (firm && job.preemptible)) return false;
      const Usage& use = (firm ? state.shares.firm() : state.shares.planned()).use(job.queue);
      return !borrowers || room.kind == Bar::Kind::limit ||
             job.queue == state.job(hold.job).queue || state.tree().borrowed(job.queue, use).any();
    };
    if (job.stage == Stage::running && !state.holds.stubborn.contains(job.id) &&
        std::ranges::any_of(hold.rooms, uses)) {
      jobs.push_back(&job);
    }
  }
  return jobs;
}

// Those who have the place, or else the room, that is held.
std::vector<const Job*> in_the_way(const State& state, const Hold& hold) {
  std::vector<const Job*> jobs;
  for (const JobId id : hold.blockers.empty() ? hold.let_on : hold.blockers)
    jobs.push_back(&state.job(id));
  if (jobs.empty()) jobs = users_of_rooms(state, hold, true);
  return jobs.empty() ? users_of_rooms(state, hold, false) : jobs;
}

}  // namespace

void establish(State& state, Hold hold) {
  Job& job = state.job(hold.job);
  if (state.holds.of(job.id) == nullptr) {
    state.holds.all.push_back({job.id});
    const Millis limit = std::max(state.rules.hold_limit, shortest_hold);
    const std::int64_t times = std::int64_t{1} << std::min(job.lapses, most_doublings);
    state.timers.set(job, Alarm::hold_limit,
                     limit.value < end_of_time.value / 2 / times
                         ? std::optional(state.now + limit * times)
                         : std::nullopt);
  }
  Hold& own = *state.holds.of(job.id);
  put(state, own, std::move(hold));
  own.imminent = is_imminent(state, own);
}

bool release(State& state, Job& job) {
  Hold* hold = state.holds.of(job.id);
  if (hold == nullptr) return false;
  state.changes.loosened |= !hold->rooms.empty();
  put(state, *hold, {job.id});
  std::erase_if(state.holds.all, [&](const Hold& each) { return each.job == job.id; });
  state.timers.set(job, Alarm::hold_limit, std::nullopt);
  ++state.holds.version;
  return true;
}

void lapse(State& state, Job& job) {
  const std::vector<const Job*> blockers = in_the_way(state, *state.holds.of(job.id));
  ++job.lapses;
  release(state, job);
  if (blockers.empty()) return;
  const Job* oldest = std::ranges::min(blockers, {}, [](const Job* one) {
    return std::tuple(!one->has_resources(), one->since, one->arrival);
  });
  state.holds.stubborn.insert(oldest->id);
  for (Hold& other : state.holds.all) other.unsettled |= other.blockers.contains(oldest->id);
}

std::set<JobId> outranked_by(const State& state, const Job& job) {
  std::set<JobId> holders;
  for (const Hold& hold : state.holds.all) {
    if (!hold.place.empty() && outranks(state, job, hold)) holders.insert(hold.job);
  }
  return holders;
}

void let_on(State& state, const Job& job, const Placement& placement,
            const std::set<JobId>& outranked) {
  std::map<NodeId, Stock> spares;
  for (const Replica& replica : placement) {
    Hold* hold = state.holds.on(replica.node);
    if (hold == nullptr || hold->job == job.id) continue;
    if (!spares.contains(replica.node))
      spares.emplace(replica.node, spare_beside(state, *hold, replica.node));
    Stock& spare = spares.at(replica.node);
    if (spare.covers(state.cluster(), replica)) {
      spare.take(state.cluster(), replica);
      continue;
    }
    if (outranked.contains(hold->job)) {
      hold->unsettled = true;
    } else {
      hold->let_on.insert(job.id);
    }
    state.changes.nodes.push_back(replica.node);
  }
  for (Hold& hold : state.holds.all) {
    if (hold.job == job.id || !takes_held_power(state, hold, placement)) continue;
    if (!outranked.contains(hold.job)) hold.let_on.insert(job.id);
    hold.unsettled = true;
    state.touch(hold.place);
  }
}

void move_on_holds(State& state, const Job& job, const Placement& next) {
  for (Hold& hold : state.holds.all) {
    if (state.holds.has_node_of(hold, next) || shares_a_budget(state.grid, hold.place, next))
      continue;
    hold.blockers.erase(job.id);
    hold.let_on.erase(job.id);
  }
}

void reopen_stuck_holds(State& state) {
  for (Hold& hold : state.holds.all) {
    if (!hold.imminent) continue;
    hold.stuck = true;
    hold.imminent = false;
    state.touch(hold.place);
  }
}

std::vector<JobId> review_holds(State& state) {
  std::vector<JobId> empty;
  for (Hold& hold : state.holds.all) {
    if (!hold.place.empty()) review_place(state, hold);
    if (hold.place.empty() && hold.rooms.empty()) empty.push_back(hold.job);
    const bool imminent = is_imminent(state, hold);
    if (imminent != hold.imminent) state.touch(hold.place);
    hold.imminent = imminent;
  }
  return empty;
}

}  // namespace allot
