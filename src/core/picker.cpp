#include "core/picker.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/hold_search.hpp"
#include "core/sizing/pledges.hpp"
#include "core/sizing/squeeze.hpp"
#include "core/starter.hpp"

namespace allot {
namespace {

using Look = Round::Due::Look;
using Class = Shares::Standing::Class;

// A job of a line that is worth trying.
struct Candidate {
  Ticket ticket;
  Line* line;
  Round::Due due;
  bool passer = false;  // not the line's first, but one whose time limit may get it in

  bool operator<(const Candidate& other) const { return other.ticket < ticket; }
};

// The time limits up to which a firm job may use something that is kept for another.
std::set<Millis> windows(const State& state) {
  std::set<Millis> all;
  for (const Hold& hold : state.holds.all) {
    if (!hold.place.empty() && !hold.imminent) all.insert(window_of(state, hold));
  }
  for (const Reserved& reserved : state.reservations)
    all.insert(reserved.reservation.from - state.now);
  for (const auto& [id, pledge] : state.pledges) all.insert(pledge.from - state.now);
  return all;
}

// The first of the line's jobs for each window that its first is too long for.
std::set<Ticket> passers(const State& state, const Line& line, const Job& first) {
  std::set<Ticket> tickets;
  if (line.by_time_left.empty()) return tickets;
  for (const Millis window : windows(state)) {
    if (first.time_left().value_or(end_of_time) <= window) break;
    if (const std::optional<Ticket> ticket = line.first_within(state, window))
      tickets.insert(*ticket);
  }
  return tickets;
}

// False only if the job is bound by every hold, as one that was just hindered was.
bool might_pass(const State& state, const Job& job, const Round::Outlook& outlook) {
  if (!state.only_holds_hinder() || job.form->gpus <= outlook.by_quota) return true;
  return std::ranges::any_of(state.holds.all, [&](const Hold& hold) {
    if (hold.place.empty()) return false;
    if (state.job(hold.job).queue == job.queue) return true;
    return !hold.imminent &&
           (job.preemptible || job.time_left().value_or(end_of_time) <= window_of(state, hold));
  });
}

bool is_barred(const State& state, const Job& job) {
  return std::ranges::any_of(job.form->variants, [&](const Variant& variant) {
    return barrier(state, job, state.least_charge(job, variant)).has_value();
  });
}

// Changes with the holds, and with the models that the queues bar.
std::uint64_t holding_stamp(const State& state, const Job& job) {
  std::uint64_t stamp = state.holds.version;
  for (const Variant& variant : job.form->variants) {
    const Charge charge = state.least_charge(job, variant);
    stamp = stamp * 3 + (planned_barrier(state, job, charge) ? 1 : 0);
  }
  return stamp;
}

// The best that any job of this size or more can do.
Class best_class(const Shares& shares, QueueId queue, GpuUnits smallest) {
  if (smallest <= shares.quota_room(queue)) return Class::within_quota;
  return shares.use(queue).gpus() + smallest <= shares.share(queue) ? Class::within_share
                                                                    : Class::beyond;
}

}  // namespace

void Picker::add(const State& state, const Job& job) {
  if (!backlog_.forms().contains(job.form_id)) round_.set_asleep(job.form_id, false);
  backlog_.add(state, job);
}

void Picker::begin_round(State& state) {
  pacer_.earn(state.now);
  round_.begin(state, backlog_);
}

std::optional<Action> Picker::next(const State& state, Placer& placer) {
  std::optional<Action> action;
  if (!backlog_.forms().empty()) {
    round_.survey(state, backlog_);
    contenders_.resize(state.tree().size());
    ++picks_;
    for (QueueId queue = 0; queue < backlog_.lanes().size(); ++queue) enlist(state, queue);
    if (contenders_[whole_cluster].pick == picks_)
      action = next_below(state, placer, whole_cluster);
  }
  if (!action) round_.end();
  return action;
}

void Picker::enlist(const State& state, QueueId leaf) {
  Lane& lane = backlog_.lanes()[leaf];
  if (lane.lines.empty() || lane.round == round_.number()) return;
  if (!round_.concerns(state, lane, round_.outlook(state, leaf, lane))) {
    lane.round = round_.number();
    return;
  }
  const Contender own{picks_, lane.sizes.begin()->first, *lane.arrivals.begin()};
  for (QueueId queue = leaf;; queue = state.tree()[queue].parent) {
    Contender& all = contenders_[queue];
    all = all.pick != picks_ ? own
                             : Contender{picks_, std::min(all.smallest, own.smallest),
                                         std::min(all.oldest, own.oldest)};
    if (queue == whole_cluster) return;
  }
}

// A queue's class depends on its next job, which takes work to find. So the queues are asked in the
// order of the best that they could be, until none that is left could be better.
std::optional<Action> Picker::next_below(const State& state, Placer& placer, QueueId queue) {
  if (state.tree()[queue].children.empty()) return next_in_lane(state, placer, queue);
  using Place = std::tuple<Shares::Standing, std::int64_t, QueueId>;
  std::vector<Place> hopes;
  for (const QueueId child : state.tree()[queue].children) {
    const Contender& contender = contenders_[child];
    if (contender.pick != picks_) continue;
    const Class best = best_class(state.shares, child, contender.smallest);
    hopes.emplace_back(state.shares.standing(child, best, state.now), contender.oldest, child);
  }
  std::ranges::make_heap(hopes, std::greater{});
  std::optional<Action> best;
  Place best_place;
  for (; !hopes.empty() && (!best || hopes.front() < best_place); hopes.pop_back()) {
    std::ranges::pop_heap(hopes, std::greater{});
    auto& [standing, oldest, child] = hopes.back();
    std::optional<Action> action = next_below(state, placer, child);
    if (!action) continue;
    standing.reach = state.shares.class_of(child, state.job(action->job).queue, action->charge);
    if (best && best_place < hopes.back()) continue;
    best = std::move(action);
    best_place = hopes.back();
  }
  return best;
}

std::optional<Action> Picker::next_in_lane(const State& state, Placer& placer, QueueId queue) {
  Lane& lane = backlog_.lanes()[queue];
  const Round::Outlook outlook = round_.outlook(state, queue, lane);
  std::vector<Candidate> candidates;
  for (const auto& [line, due] : round_.due_lines(state, lane, outlook))
    candidates.push_back({line->first(state), line, due});
  if (candidates.empty() && !lane.fresh) {
    lane.round = round_.number();
    return std::nullopt;
  }
  std::ranges::make_heap(candidates, std::less{});
  while (!candidates.empty()) {
    std::ranges::pop_heap(candidates, std::less{});
    const Candidate next = candidates.back();
    candidates.pop_back();
    Line& line = *next.line;
    const Job& job = state.job(next.ticket.job);
    if (std::optional<Action> action =
            next.passer ? try_start(state, placer, line, job)
                        : try_line(state, placer, line, job, next.due, outlook)) {
      // Those behind it may be able to do the same.
      backlog_.refresh(queue, line);
      return action;
    }
    if (next.passer) continue;
    const std::set<Ticket> others =
        next.due.start && line.memory.hindered ? passers(state, line, job) : std::set<Ticket>{};
    for (const Ticket& ticket : others) {
      candidates.push_back({ticket, &line, {}, true});
      std::ranges::push_heap(candidates, std::less{});
    }
    if (!others.empty()) continue;
    line.memory.fresh = false;
    line.memory.round = round_.number();
  }
  lane.settle(round_.number());
  return std::nullopt;
}

std::optional<Action> Picker::try_line(const State& state, Placer& placer, Line& line,
                                       const Job& job, const Round::Due& due,
                                       const Round::Outlook& outlook) {
  const bool was_barred = line.memory.barred;
  if (due.start && !round_.is_asleep(job.form_id)) {
    const bool bound = !might_pass(state, job, outlook);
    if (bound && round_.is_hindered(job.form_id)) {
      line.memory.hindered = true;
    } else if (std::optional<Action> action = try_start(state, placer, line, job)) {
      return action;
    } else if (line.memory.hindered && !line.memory.barred && state.only_holds_hinder()) {
      round_.set_hindered(job.form_id, job.preemptible);
    }
  }
  if (due.squeeze) {
    if (auto action = find_squeeze(state, placer, job, due.evict > Look::nowhere)) return action;
  }
  // If it has a place now and lacks only room in the queues, a victim anywhere will do.
  const bool newly_barred = line.memory.barred && !was_barred && due.evict != Look::powerless;
  if (const Look look = newly_barred ? Look::everywhere : due.evict; look > Look::nowhere) {
    auto action = try_evict(state, line, job, look, due.near, line.gpus <= outlook.by_quota);
    if (action && leaves_pledges(state, job, action->placement, job.ends_by(state.now)))
      return action;
  }
  if (!job.ripe || job.stage == Stage::claiming) return std::nullopt;
  if (!due.hold && line.memory.barred == was_barred) return std::nullopt;
  return try_hold(state, line, job);
}

std::optional<Action> Picker::try_hold(const State& state, Line& line, const Job& job) {
  backlog_.set_barred(line, is_barred(state, job));
  const std::uint64_t stamp = holding_stamp(state, job);
  if (line.memory.holds_version == stamp) return std::nullopt;
  HoldAttempt attempt = find_hold(state, job);
  if (attempt.hold)
    return Action{Action::Kind::hold,      job.id, attempt.hold->charge, {}, {},
                  std::move(*attempt.hold)};
  if (attempt.searched) line.memory.holds_version = stamp;
  return std::nullopt;
}

std::optional<Action> Picker::try_start(const State& state, Placer& placer, Line& line,
                                        const Job& job) {
  StartAttempt attempt = find_start(state, placer, job);
  if (attempt.placement) {
    return Action{Action::Kind::start, job.id, state.charge_of(*attempt.placement),
                  std::move(*attempt.placement)};
  }
  backlog_.set_barred(line, attempt.barred);
  line.memory.hindered |= attempt.hindered;
  if (!attempt.barred && !attempt.hindered) round_.set_asleep(job.form_id, true);
  return std::nullopt;
}

std::optional<Action> Picker::try_evict(const State& state, Line& line, const Job& job, Look look,
                                        bool near, bool claims_quota) {
  const Evictor evictor(state, round_.donors(), job);
  Line::Memory& memory = line.memory;
  const std::vector<NodeId>& changed = round_.nodes();
  // Others' starts may have barred it since it was last tried, and then a victim anywhere will do.
  if (look == Look::at_changes && !memory.barred &&
      (state.tree().withholds() || state.tree()[job.queue].limited) && is_barred(state, job)) {
    backlog_.set_barred(line, true);
    look = Look::everywhere;
  }
  if (look == Look::at_changes || memory.resting) {
    memory.owed |= look == Look::everywhere;
    if (!near || !evictor.has_hopes_of(changed)) return std::nullopt;
    backlog_.set_barred(line, is_barred(state, job));
    // A lone replica has found every other node wanting already.
    if (!line.gang && !memory.barred && !state.grid.any())
      return evictor.search_only(changed).claim;
    memory.owed = memory.resting;
    if (memory.resting) return std::nullopt;
  }
  Evictor::Result result = evictor.search(changed, pacer_.allows_depth(line));
  if (result.claim) return std::move(result.claim);
  backlog_.set_barred(line, is_barred(state, job));
  memory.hindered |= !state.holds.by_node.empty();
  pacer_.charge(job.queue, line, result.work, result.complete, claims_quota);
  return std::nullopt;
}

}  // namespace allot
