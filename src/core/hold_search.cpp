#include "core/hold_search.hpp"

#include <algorithm>
#include <ranges>

#include "core/clearing.hpp"
#include "core/gate.hpp"

namespace allot {
namespace {

// Judges a place by when its jobs will have ended, and then by the GPUs that are left to clear.
class Patience final : public Judge {
 public:
  // Only jobs that are gone before `by` count, unless that is none.
  Patience(const State& state, const Hold& hold, std::optional<Time> by)
      : state_(&state), hold_(&hold), by_(by) {}

  Fate fate_of(const Job& job) const override {
    if (is_guest(*hold_, job) && !state_->holds.stubborn.contains(job.id)) return Fate::gone;
    if (state_->holds.stubborn.contains(job.id) || (by_ && end_of(job) >= *by_)) return Fate::stays;
    return Fate::goes_whole;
  }
  Harm harm(const Unit& unit) const override {
    return {{by_ ? end_of(*unit.job).value : end_of_time.value}, {0, unit.gpus.real(), 1}};
  }
  void weigh(Harm& harm, GpuUnits lacking) const override { harm.cost[0] = lacking.real(); }

 private:
  Time end_of(const Job& job) const {
    return job.has_resources() ? job.ends_by(state_->now) : end_of_time;
  }

  const State* state_;
  const Hold* hold_;
  std::optional<Time> by_;
};

struct Place {
  Cleared cleared;
  const Variant* variant;

  // Equal GPUs left to clear are no reason to move.
  auto merit() const { return std::pair(cleared.harm.rank[0], cleared.harm.cost[0]); }
};

std::optional<Place> best_place(const State& state, const Hold& hold, std::vector<NodeId> nodes) {
  const Job& job = state.job(hold.job);
  std::erase_if(nodes, [&](NodeId node) {
    const auto held = state.holds.by_node.find(node);
    return held != state.holds.by_node.end() && held->second != hold.job;
  });
  const Access access(state, job, Access::Manner::polite);
  Supply supply(state, access, false);
  for (const JobId id : hold.let_on) {
    if (state.grid.any() && is_guest(hold, state.job(id)) && !state.holds.stubborn.contains(id))
      supply.lift(id);
  }
  const bool ends_are_known = !state.timers.pending(Alarm::time_limit).empty();
  std::optional<Place> best;
  for (const bool known : {true, false}) {
    if (known && !ends_are_known) continue;
    Patience patience(state, hold, known ? std::optional(end_of_time) : std::nullopt);
    for (const Variant& variant : job.form->variants) {
      if (&variant != hold.variant && planned_barrier(state, job, state.least_charge(job, variant)))
        continue;
      std::optional<Cleared> cleared =
          Clearing{&state, &access, &patience, &variant, false, &supply}.solve(nodes);
      if (cleared && (!best || cleared->harm < best->cleared.harm))
        best = {std::move(*cleared), &variant};
    }
    if (best) break;
  }
  return best;
}

void add_emptiest(const Ledger& ledger, const Form& form, std::size_t most, NodeList& list) {
  for (const Ledger::Tier& tier : ledger.tiers() | std::views::reverse) {
    for (auto listed = tier.begin(); listed != tier.end() && list.size() < most; ++listed) {
      for (const NodeId node : ledger.groups()[listed->group].nodes) {
        if (list.size() >= most) break;
        if (form.fits[0].suits(node)) list.add(node);
      }
    }
  }
}

// In a large cluster: the emptiest nodes, and those of the jobs that end first.
std::optional<Place> best_place_anywhere(const State& state, const Hold& hold,
                                         std::span<const NodeId> changed) {
  const Form& form = *state.job(hold.job).form;
  const Ledger& ledger = state.ledger;
  NodeList list(state.cluster(), form);
  list.add(hold.place);
  for (const NodeId node : changed) list.add(node);
  const std::size_t look = first_look(state.cluster(), form);
  if (look < state.cluster().nodes.size()) {
    for (const auto& [end, job] : state.timers.pending(Alarm::time_limit)) {
      if (list.size() >= look) break;
      list.add(ledger.planned(job));
    }
    add_emptiest(ledger, form, list.size() + look, list);
    if (std::optional<Place> place = best_place(state, hold, list.nodes())) return place;
  }
  list.add_all();
  return best_place(state, hold, list.nodes());
}

// About how many GPUs the job lacks in the node's domain, if it takes the emptiest nodes there.
GpuUnits lacking_around(const State& state, const Form& form, NodeId node) {
  const int domain = form.within->of_node[node];
  if (domain < 0) return form.gpus;
  std::vector<GpuUnits> free;
  for (const NodeId each : form.within->members[static_cast<std::size_t>(domain)])
    free.push_back(state.ledger.unseated(each));
  std::ranges::sort(free, std::greater{});
  GpuUnits lacking = form.gpus;
  for (const GpuUnits gpus : free | std::views::take(form.least)) lacking -= gpus;
  return lacking;
}

// The nodes that may make a better place than `best`, which is on those `held`.
std::vector<NodeId> rivals_of(const State& state, const Form& form, const Place& best,
                              std::span<const NodeId> held, std::span<const NodeId> changed) {
  NodeList list(state.cluster(), form);
  if (!form.within) {
    for (const NodeId node : held) list.add(node);
  }
  // A search of a whole domain is dear, and few that change come near the one that is held.
  const bool by_gpus = form.within && state.timers.pending(Alarm::time_limit).empty();
  for (const NodeId node : changed) {
    if (!by_gpus || lacking_around(state, form, node).real() < best.merit().second) list.add(node);
  }
  return list.nodes();
}

Hold moved(const State& state, Hold hold, Place place) {
  hold.variant = place.variant;
  hold.charge = state.least_charge(state.job(hold.job), *place.variant);
  hold.place = std::move(place.cleared.placement);
  hold.most_lacking = {static_cast<std::int64_t>(place.cleared.worst_slot.cost[0])};
  hold.unsettled = false;
  hold.blockers.clear();
  hold.start = {};
  hold.behind_elder = false;
  for (const auto& [id, replicas] : place.cleared.taken) {
    const Job& job = state.job(id);
    hold.blockers.insert(id);
    hold.start = std::max(hold.start, job.has_resources() ? job.ends_by(state.now) : end_of_time);
    hold.behind_elder |=
        job.has_resources() && job.since <= hold.since && !hold.let_on.contains(id);
  }
  std::set<JobId> still_on;
  for (const Replica& replica : hold.place) {
    for (const Ledger::Seat& seat : state.ledger.seats(replica.node)) {
      if (hold.let_on.contains(seat.job)) still_on.insert(seat.job);
    }
  }
  for (const JobId id : hold.let_on) {
    if (shares_a_budget(state.grid, hold.place, state.ledger.planned(id))) still_on.insert(id);
  }
  hold.let_on = std::move(still_on);
  return hold;
}

// Whether there is the room once all have gone but those that nobody holds behind.
bool room_can_come(const State& state, const Job& job, const Charge& charge) {
  for (const Bar::Kind kind : {Bar::Kind::lend, Bar::Kind::firm}) {
    if (kind == Bar::Kind::firm && job.preemptible) continue;
    Tally tally(kind);
    tally.refit(state.tree(), false);
    for (const JobId id : state.holds.stubborn) {
      const Job& other = state.job(id);
      if (kind == Bar::Kind::lend || !other.preemptible)
        tally.add(state.tree(), other.queue, other.account.planned, +1);
    }
    if (tally.bar(state.tree(), job.queue, charge)) return false;
  }
  return true;
}

HoldAttempt add_room(const State& state, const Job& job, Hold hold) {
  HoldAttempt attempt;
  for (const Variant& variant : job.form->variants) {
    if (hold.variant != nullptr && hold.variant != &variant) continue;
    const Charge charge = state.least_charge(job, variant);
    const std::optional<Barrier> blocked = planned_barrier(state, job, charge);
    if (!blocked || blocked->holder) continue;
    const Hold::Room room{blocked->bar.kind, blocked->bar.queue};
    const auto has_it = [&](const Hold& other) {
      return std::ranges::count(other.rooms, room) > 0;
    };
    if (std::ranges::any_of(state.holds.all, has_it)) continue;
    attempt.searched = true;
    if (!room_can_come(state, job, charge)) continue;
    hold.charge = charge;
    hold.rooms.push_back(room);
    return {std::move(hold)};
  }
  return attempt;
}

}  // namespace

bool may_hold_a_place(const State& state, const Form& form) {
  return std::ranges::none_of(state.holds.all, [&](const Hold& hold) {
    if (hold.place.empty() || state.job(hold.job).form->gpus < form.gpus) return false;
    return std::ranges::any_of(hold.place, [&](const Replica& replica) {
      return std::ranges::any_of(form.fits,
                                 [&](const Fit& fit) { return fit.suits(replica.node); });
    });
  });
}

HoldAttempt find_hold(const State& state, const Job& job) {
  const Hold* own = state.holds.of(job.id);
  const Hold blank{job.id, state.now};
  const Hold& hold = own != nullptr ? *own : blank;
  const auto is_open = [&](const Variant& variant) {
    return !planned_barrier(state, job, state.least_charge(job, variant));
  };
  if (!hold.place.empty() || std::ranges::none_of(job.form->variants, is_open))
    return add_room(state, job, hold);
  if (!may_hold_a_place(state, *job.form)) return {};
  if (std::optional<Place> place = best_place_anywhere(state, hold, {}))
    return {moved(state, hold, std::move(*place))};
  return {add_room(state, job, hold).hold, true};
}

std::optional<Hold> reconsider(const State& state, const Hold& hold,
                               std::span<const NodeId> changed) {
  const Form& form = *state.job(hold.job).form;
  std::vector<NodeId> held;
  for (const Replica& replica : hold.place) held.push_back(replica.node);
  std::ranges::sort(held);
  held.erase(std::ranges::unique(held).begin(), held.end());
  std::optional<Place> best = best_place(state, hold, held);

  std::optional<Place> other;
  // The best nodes are among those that were the best and those that changed, unless a place is
  // better only as a whole: in another domain, on another model, or with every end known.
  const bool as_a_whole = form.variants.size() > 1 || form.within ||
                          (form.least > 1 && !state.timers.pending(Alarm::time_limit).empty());
  if (!best || hold.unsettled || (as_a_whole && state.cluster().nodes.size() <= small_cluster)) {
    other = best_place_anywhere(state, hold, changed);
  } else if (!changed.empty() && !best->cleared.taken.empty()) {
    other = best_place(state, hold, rivals_of(state, form, *best, held, changed));
  }
  if (other && (!best || other->merit() < best->merit())) best = std::move(other);
  return best ? std::optional(moved(state, hold, std::move(*best))) : std::nullopt;
}

bool could_improve(const State& state, const Hold& hold, NodeId node) {
  if (hold.blockers.empty() || state.holds.by_node.contains(node)) return false;
  const Job& job = state.job(hold.job);
  const Form& form = *job.form;
  if (std::ranges::none_of(form.fits, [&](const Fit& fit) { return fit.suits(node); }))
    return false;
  const GpuUnits lacking = in_units(form.smallest_replica) - state.ledger.unseated(node);
  if (!lacking.any()) return true;
  // A domain may become the better one by a node that is no better than any held.
  const bool by_domain = form.within && state.cluster().nodes.size() <= small_cluster;
  if (hold.start == end_of_time && (lacking < hold.most_lacking || by_domain)) return true;
  if (state.timers.pending(Alarm::time_limit).empty()) return false;
  const Access access(state, job, Access::Manner::polite);
  Patience sooner(state, hold, hold.start);
  return std::ranges::any_of(form.variants, [&](const Variant& variant) {
    return Clearing{&state, &access, &sooner, &variant}.is_promising(node);
  });
}

}  // namespace allot
