#include "core/sizing/footing.hpp"

#include <algorithm>
#include <ranges>

#include "core/access.hpp"
#include "core/gate.hpp"
#include "core/sizing/cutter.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"
#include "core/sizing/worth.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

constexpr std::size_t most_sizes_tried = 3;
constexpr int most_tries_with_stops = 4;

bool is_owed(const Course& course) { return course.standing != Course::Standing::none; }

// The GPUs that the job's queue may have by deadlines: all but the shares of the others, as far as
// they could use them. After their turn, only the jobs that they run could.
GpuUnits room_for_deadlines(const State& state, const Job& job, Turn turn) {
  const QueueTree& tree = state.tree();
  std::map<QueueId, GpuUnits> growth;
  for (const std::set<JobId>* jobs : {&state.sized, &state.growable}) {
    for (const JobId id : *jobs) {
      const Job& other = state.job(id);
      growth[other.queue] += other.account.demand - other.account.planned.gpus;
    }
  }
  GpuUnits room = tree[whole_cluster].limit.gpus();
  for (QueueId queue = 1; queue < tree.size(); ++queue) {
    if (queue == job.queue || !tree[queue].children.empty()) continue;
    const GpuUnits share = state.shares.share(queue);
    room -= turn == Turn::before_others
                ? share
                : std::min(share, state.shares.use(queue).gpus() + growth[queue]);
  }
  // What it has on drained nodes is none of the capacity that is shared.
  for (const NodeId node : state.ledger.impaired()) {
    for (const Ledger::Seat& seat : state.ledger.seats(node)) {
      if (!state.ledger.open(node) && state.job(seat.job).queue == job.queue) room += seat.gpus;
    }
  }
  return room;
}

// What the queue's jobs need of what they have in the sketch.
GpuUnits needs_of_queue(const Sketch& sketch, const Job& job) {
  const State& state = sketch.state();
  GpuUnits gpus = sketch.use(job.queue);
  for (const JobId id : state.sized) {
    const Course& course = state.course(id);
    if (id != job.id && state.job(id).queue == job.queue && can_yield(state, state.job(id)) &&
        !sketch.placement(id).empty())
      gpus -= std::max(course.sizes[sketch.size(id)].gpus() - course.sizes[course.need].gpus(), {});
  }
  return gpus;
}

bool buys_no_share(const Sketch& sketch, const Job& job, Turn turn) {
  const State& state = sketch.state();
  return state.course(job.id).standing == Course::Standing::promised ||
         needs_of_queue(sketch, job) <= room_for_deadlines(state, job, turn) ||
         sketch.use(job.queue) <= state.shares.use(job.queue).gpus();
}

// The jobs of its own queue that may be stopped for it, those that lose the least first.
std::vector<const Job*> stoppable_for(const State& state, const Job& job) {
  std::vector<const Job*> jobs;
  if (job.restraint != Restraint::none) return jobs;
  for (const JobId id : state.sized) {
    const Job& other = state.job(id);
    if (!gives_way_to_deadline(state, other, job) || !can_yield(state, other)) continue;
    const std::optional<Time>& deadline = state.course(id).deadline;
    if (!deadline || expected_finish(state, other) > *deadline || is_more_urgent(state, job, other))
      jobs.push_back(&other);
  }
  std::ranges::sort(jobs, {}, [&](const Job* other) {
    return std::tuple(other->priority, target_of(state, *other) != end_of_time,
                      -target_of(state, *other).value, other->has_resources(), -other->arrival);
  });
  return jobs;
}

// Those of other queues that the rule `fair-share` lets it stop, though slices must move as well.
// Only jobs that are late anyway, or have no deadline, are taken.
void add_borrowers(const State& state, const Want& want, std::vector<const Job*>& victims) {
  const Job& job = want.job;
  if (job.restraint != Restraint::none) return;
  const GpuUnits more = job.form->gpus - state.job(job.id).account.planned.gpus;
  Sketch sketch(state);
  for (const Job* own : victims) {
    if (target_of(state, *own) == end_of_time) sketch.lift(own->id);
  }
  std::vector<const Job*> borrowers;
  for (const JobId id : state.sized | std::views::reverse) {
    const Job& other = state.job(id);
    if (other.queue == job.queue || !other.preemptible || other.from_hold ||
        other.checkpoint.kind != Checkpoint::Kind::signal || !can_yield(state, other) ||
        target_of(state, other) != end_of_time)
      continue;
    const auto [ours, theirs] = state.tree().split(job.queue, other.queue);
    if (sketch.use(ours) + more > state.shares.share(ours) ||
        sketch.use(theirs) - other.account.planned.gpus < state.shares.share(theirs))
      continue;
    sketch.lift(id);
    borrowers.push_back(&other);
  }
  const auto is_on_time = [&](const Job* own) { return target_of(state, *own) != end_of_time; };
  victims.insert(std::ranges::find_if(victims, is_on_time), borrowers.begin(), borrowers.end());
}

std::optional<Sketch> room_by_stopping(const State& state, Placer& placer, const Want& want,
                                       Turn turn) {
  const Job& job = want.job;
  const GpuUnits more = job.form->gpus - state.job(job.id).account.planned.gpus;
  std::vector<const Job*> victims = stoppable_for(state, job);
  add_borrowers(state, want, victims);
  Sketch sketch(state);
  GpuUnits leftovers = all_leftovers(state) - leftover_of(state, state.job(job.id));
  int tries = 0;
  for (std::size_t count = 0; count <= victims.size() && tries < most_tries_with_stops; ++count) {
    if (count > 0) {
      sketch.lift(victims[count - 1]->id);
      leftovers -= leftover_of(state, *victims[count - 1]);
    }
    if (sketch.free_gpus() + leftovers < more) continue;
    // Its last try is with all of them.
    if (tries == most_tries_with_stops - 1 && count < victims.size()) continue;
    ++tries;
    std::optional<Sketch> made = make_room(sketch, placer, want);
    if (!made || !buys_no_share(*made, job, turn)) continue;
    for (std::size_t index = count; index-- > 0;) {
      Sketch saved = *made;
      save_if_possible(saved, *victims[index]);
      if (buys_no_share(saved, job, turn) && is_sound(saved)) made = std::move(saved);
    }
    return made;
  }
  return std::nullopt;
}

bool has_evictable_jobs(const State& state) {
  return std::ranges::any_of(state.members,
                             [](const Members& queue) { return !queue.evictable.empty(); });
}

// Whether nothing that is kept for others could take the place from it, or wait for it.
bool may_stay(const State& state, const Job& firm, const Placement& place, Time ends) {
  const bool declared_firm = !state.course(firm.id).preemptible;
  const bool moves = place != state.ledger.planned(firm.id);
  for (const Hold& hold : state.holds.all) {
    if (gives_way_to_deadline(state, state.job(hold.job), firm)) continue;
    if (!declared_firm && (hold.let_on.contains(firm.id) || hold.blockers.contains(firm.id)) &&
        (!moves || state.holds.has_node_of(hold, place)))
      return false;
  }
  const Access access(state, firm, Access::Manner::polite, ends);
  const auto is_reserved = [&](const Replica& replica) {
    return !ends_in_time(state, firm, replica.node, ends) ||
           uses_any(replica, access.reserved_on(replica.node));
  };
  // Guests leave for a pledge's power as they do for its place, and it would be a guest no more.
  Supply supply(state, access, false);
  supply.lift(firm.id);
  const std::optional<Overload> over = supply.overload(place);
  if (!declared_firm && over && over->kept_for && !moves) return false;
  return (declared_firm && !moves) ||
         (std::ranges::none_of(place, is_reserved) && leaves_pledges(state, firm, place, ends));
}

// A promise makes the job firm at its size, so it needs the room that a firm job would.
bool has_firm_room(const Sketch& sketch, const Job& firm, std::size_t size) {
  const State& state = sketch.state();
  const Course& course = state.course(firm.id);
  if (!course.preemptible) return true;
  const Form& form = *course.sizes[size].form;
  const Charge charge = charge_on(form, state.charge_of(sketch.placement(firm.id)).model);
  Sketch without = sketch;
  without.lift(firm.id);
  const GpuUnits room = room_for_deadlines(state, firm, Turn::before_others);
  const Sketch::Supposed supposed(without);
  Job asking = firm;
  asking.stage = Stage::waiting;
  return !planned_barrier(state, asking, charge) &&
         (course.standing == Course::Standing::promised ||
          state.shares.firm().use(firm.queue).gpus() + form.gpus <= room);
}

// How long the promise may keep it on its place.
Time end_if_promised(const State& state, const Job& job, Time finish) {
  const Course& course = state.course(job.id);
  const Time latest = std::min(course.deadline.value_or(finish), next_pledge(state, job, finish));
  return std::min(job.ends_by(state.now),
                  course.may_be_slowed() ? std::max(finish, latest) : finish);
}

bool can_be_promised(const Sketch& sketch, const Job& job, std::size_t size, Time finish) {
  const State& state = sketch.state();
  // A driver has adopted it anew. Holds and pledges have had to count on it since it was promised.
  if (state.course(job.id).standing == Course::Standing::promised && job.has_resources() &&
      sketch.changes().empty())
    return true;
  Job firm = job;
  firm.preemptible = false;
  return is_thrifty_enough(state, job, size) && has_firm_room(sketch, firm, size) &&
         may_stay(state, firm, sketch.placement(job.id), end_if_promised(state, job, finish));
}

bool starts_in_time(const Job& job, Time start) {
  return job.has_resources() || start <= job.give_up_at.value_or(end_of_time);
}

bool outranked_at_home(const State& state, const Job& job) {
  const std::map<int, int>& waiting = state.members[job.queue].waiting_priorities;
  return !waiting.empty() && waiting.rbegin()->first > job.priority;
}

// The job at this size as soon as can be, whether that meets its deadline or not.
std::optional<Footing> footing_at(const State& state, Placer& placer, const Job& job,
                                  std::size_t size, Turn turn) {
  const Course& course = state.course(job.id);
  if (job.size > 0 && size <= course.size) {
    const Time finish = size == course.size
                            ? expected_finish(state, job)
                            : finish_after_change(state, job, size, state.resize_lead);
    const bool sure =
        job.stage == Stage::running || (!course.hopeful && starts_in_time(job, course.due_by));
    return Footing{{}, size, finish, {}, sure && can_be_promised(Sketch(state), job, size, finish)};
  }
  if (job.size > 0 && !is_adjustable(job)) return std::nullopt;
  if (job.has_resources() && course.by_slice && !course.pliable) return std::nullopt;
  // It is placed as a firm job would be, but needs only the room in the queues that it had.
  Want want = want_of(state, job, size);
  want.ends = end_if_promised(state, job, finish_after_change(state, job, size, state.resize_lead));
  want.job.promised = course.preemptible;
  want.job.preemptible = false;
  std::optional<Action> claim;
  if (const std::optional<Sketch> made = room_by_stopping(state, placer, want, turn)) {
    claim = action_of(*made, job.id, Rule::deadline);
    for (Victim& victim : claim->victims) {
      if (state.job(victim.job).queue != job.queue) victim.rule = Rule::fair_share;
    }
  } else if (job.size == 0 && size > course.size && has_evictable_jobs(state)) {
    claim = shrink_and_evict(state, placer, want_of(state, job, size));
  }
  if (!claim) return std::nullopt;
  const Sketch sketch = sketch_of(state, *claim);
  const Millis lead = lead_of(sketch);
  const Time finish = finish_after_change(state, job, size, lead);
  const bool promised =
      starts_in_time(job, state.now + lead) && can_be_promised(sketch, job, size, finish);
  return Footing{std::move(claim), size, finish, lead, promised};
}

}  // namespace

bool is_more_urgent(const State& state, const Job& one, const Job& other) {
  const auto rank = [&](const Job& job) {
    const Course& course = state.course(job.id);
    const bool promised = course.standing == Course::Standing::promised;
    return std::tuple(!promised, promised && job.size == 0, -job.priority, !is_owed(course),
                      course.deadline, job.arrival);
  };
  return rank(one) < rank(other);
}

std::optional<Footing> find_footing(const State& state, Placer& placer, const Job& job, Turn turn) {
  const Course& course = state.course(job.id);
  const std::optional<std::size_t> floor = deadline_floor(state, job);
  const bool is_due =
      course.standing == Course::Standing::promised && !state.pledges.contains(job.id);
  if (!floor || (turn == Turn::before_others && !is_due && outranked_at_home(state, job)))
    return std::nullopt;
  const Time target = std::min(course.deadline.value_or(end_of_time), job.ends_by(state.now));
  const bool on_time = job.size > 0 && expected_finish(state, job) <= target;
  const std::size_t end = std::min(course.sizes.size(), *floor + most_sizes_tried);
  std::optional<Footing> hope;
  for (std::size_t size = *floor; size < end; ++size) {
    std::optional<Footing> found = footing_at(state, placer, job, size, turn);
    if (!found) break;
    // A time limit runs only from the start.
    const Millis grace = job.has_resources() ? Millis{} : found->lead;
    if (found->finish > std::min(course.deadline.value_or(end_of_time), target + grace)) {
      if (size == *floor && found->claim && !on_time && !job.promised) hope = std::move(found);
      continue;
    }
    if (!found->claim && !on_time) continue;
    // One that has a pledge gives it up only for another promise.
    return found->promised || (!on_time && !job.promised) ? found : std::nullopt;
  }
  if (hope) {
    hope->promised = false;
    hope->hopeful = true;
  }
  return hope;
}

std::optional<Time> earliest_promise(const State& state, Placer& placer, const Job& job) {
  const Course& course = state.course(job.id);
  if (!course.is_timed() || job.stage == Stage::leaving) return std::nullopt;
  Time best = end_of_time;
  const bool fixed = job.has_resources() && !course.pliable;
  for (std::size_t size = course.sizes.size(); size-- > 0;) {
    if (size != course.size && (fixed || finish_after_change(state, job, size, {}) >= best))
      continue;
    if (job.size > 0 && size < course.size) break;
    const std::optional<Footing> found = footing_at(state, placer, job, size, Turn::after_others);
    if (found && found->promised && found->finish - found->lead <= job.ends_by(state.now))
      best = std::min(best, found->finish);
  }
  if (job.size == 0) {
    if (const std::optional<Pledge> pledge = find_pledge(state, placer, job, std::nullopt))
      best = std::min(best, pledge->until);
  }
  return best == end_of_time ? std::nullopt : std::optional(best);
}

}  // namespace allot
