#include "core/sizing/squeeze.hpp"

#include <algorithm>
#include <limits>

#include "core/clearing.hpp"
#include "core/evictor.hpp"
#include "core/seating.hpp"
#include "core/sizing/cutter.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"
#include "core/sizing/slicer.hpp"
#include "core/sizing/soundness.hpp"
#include "core/starter.hpp"

namespace allot {
namespace {

using Reach = Cutter::Reach;

constexpr double any_price = std::numeric_limits<double>::max();
// How many GPUs are each tried as the first to be emptied.
constexpr std::size_t most_first_sites = 3;

// Whether the side stays within its share with the job, or runs nothing, or has a quota for it.
bool is_due(const State& state, const Job& job, QueueId side) {
  const Charge has = state.job(job.id).account.planned;
  return std::ranges::any_of(job.form->variants, [&](const Variant& variant) {
    const Charge charge = state.least_charge(job, variant);
    const Usage after = state.shares.use(side).with(has, -1).with(charge);
    return !state.shares.use(side).gpus().any() || after.gpus() <= state.shares.share(side) ||
           state.shares.entitled(side, job.queue, after, charge);
  });
}

bool is_due_anywhere(const State& state, const Job& job) {
  for (QueueId side = job.queue; side != whole_cluster; side = state.tree()[side].parent) {
    if (is_due(state, job, side)) return true;
  }
  return false;
}

// Whether a queue goes below its share only for a job that is due its place, and only by one cut.
bool is_fair(const Sketch& sketch, const Job& taker) {
  const State& state = sketch.state();
  const Shares& shares = state.shares;
  return std::ranges::all_of(sketch.changes(), [&](const auto& entry) {
    const Job& donor = state.job(entry.first);
    if (donor.queue == taker.queue) return true;
    const auto [ours, theirs] = state.tree().split(taker.queue, donor.queue);
    const GpuUnits had = shares.use(theirs).gpus();
    if (sketch.use(theirs) >= std::min(had, shares.share(theirs))) return true;
    const Charge charge = state.charge_of(sketch.placement(taker.id));
    if (shares.entitled(ours, taker.queue, shares.use(ours).with(charge), charge))
      return shares.over_quota(theirs, shares.use(theirs), donor.account.planned, ours);
    return had > shares.share(theirs) && is_due(state, taker, ours) &&
           sketch.use(theirs) >= std::min(had, state.tree()[theirs].quota.gpus());
  });
}

// The GPUs whose tenants could all go elsewhere, those with the least on them first.
std::vector<Slicer::Site> sites_to_empty(const Sketch& sketch, const Job& taker) {
  const State& state = sketch.state();
  std::vector<Slicer::Site> sites = Slicer(sketch).sites();
  const bool sliced =
      !taker.form->needs.roles[0].mig.empty() || taker.form->needs.roles[0].isolated;
  const bool gated = is_gated(state, taker);
  std::erase_if(sites, [&](const Slicer::Site& site) {
    const auto stays = [&](JobId id) { return !can_yield(state, state.job(id)); };
    const bool of_use = taker.form->fits[0].suits(site.node) && (sliced || site.fixed == 0);
    return site.tenants.empty() || std::ranges::any_of(site.tenants, stays) || !(of_use || gated);
  });
  std::ranges::stable_sort(sites, {}, [](const Slicer::Site& site) {
    return std::pair(site.needed, site.tenants.size());
  });
  return sites;
}

bool put_all_back(Sketch& sketch, std::vector<JobId> lifted) {
  const State& state = sketch.state();
  std::ranges::stable_sort(lifted, std::greater{}, [&](JobId id) {
    return state.course(id).sizes[state.course(id).need].gpus();
  });
  return std::ranges::all_of(lifted, [&](JobId id) {
    return put_back(sketch, state.job(id), target_of(state, state.job(id)));
  });
}

// The cheapest cuts may be unfair, or make no room under the job's own limit.
std::vector<Reach> reaches_for(const Sketch& sketch, const Job& job) {
  const State& state = sketch.state();
  const auto is_allowed = [&](const Variant& variant) {
    return queues_allow(sketch, job, state.least_charge(job, variant));
  };
  std::vector<Reach> reaches;
  if (std::ranges::none_of(job.form->variants, is_allowed)) reaches.push_back(Reach::own_queue);
  if (is_due_anywhere(state, job)) reaches.push_back(Reach::all);
  reaches.push_back(Reach::above_shares);
  return reaches;
}

// Cuts replicas, and then empties these GPUs in turn, until the job fits.
std::optional<Sketch> clear_for(Sketch sketch, Placer& placer, const Want& want,
                                std::span<const Slicer::Site> sites, Reach reach) {
  const State& state = sketch.state();
  Cutter cutter(sketch, want.job, reach);
  const GpuUnits more = want.job.form->gpus - state.charge_of(sketch.placement(want.job.id)).gpus;
  std::vector<JobId> lifted;
  while (sketch.free_gpus() < more || !place(sketch, placer, want)) {
    if (cutter.cut(sketch, any_price)) continue;
    if (sites.empty()) return std::nullopt;
    for (const JobId id : sites.front().tenants) sketch.lift(lifted.emplace_back(id));
    sites = sites.subspan(1);
  }
  cutter.spare(sketch);
  if (!put_all_back(sketch, std::move(lifted))) return std::nullopt;
  return sketch;
}

std::optional<Sketch> insert_slice(const Sketch& sketch, const Want& want) {
  Slicer::Newcomer newcomer{&want.job, {}, want.ends};
  newcomer.appraisal.anew.resize(sketch.state().course(want.job.id).sizes.size());
  newcomer.appraisal.anew[want.size] = 0;
  return Slicer(sketch).insert(
      newcomer, [&](const Sketch& next) { return is_fair(next, want.job) && is_sound(next); });
}

// Leaves a job that is sized by slice its need, inside what it has.
void shrink_in_place(Sketch& sketch, JobId id) {
  const State& state = sketch.state();
  const Course& course = state.course(id);
  const Replica has = sketch.placement(id)[0];
  if (!state.ledger.open(has.node) || state.ledger.out_of_service(has.node)[has.gpus[0]]) return;
  const KindId kind = state.cluster().nodes[has.node].gpus[has.gpus[0]].kind;
  const Fit& fit = course.sizes[course.need].form->fits[0];
  const MigProfile* profile = fit.slice_of(kind);
  const int start = has.slice ? has.slice->start : 0;
  if (profile != nullptr && std::ranges::count(profile->starts, start) > 0)
    sketch.set(id, course.need, {replica_on(fit, has.node, has.gpus, kind, start)});
}

Sketch all_shrunk_for(const State& state, const Job& taker) {
  Sketch sketch(state);
  Cutter cutter(sketch, taker, Reach::above_shares);
  while (cutter.cut(sketch, any_price)) {
  }
  for (const JobId id : state.sized) {
    const Job& job = state.job(id);
    const GpuUnits leftover = leftover_of(state, job);
    if (id == taker.id || !state.course(id).by_slice || !leftover.any()) continue;
    if (job.queue == taker.queue || sketch.relief(job.queue, leftover * -1) == GpuUnits{})
      shrink_in_place(sketch, id);
  }
  return sketch;
}

State with_sketch_done(const Sketch& sketch) {
  State state = sketch.state();
  for (const auto& [id, change] : sketch.changes()) {
    Job& job = state.job(id);
    state.withdraw(job);
    state.set_size(job, change.size);
    state.enter(job, job.stage, job.has_resources() ? change.placement : Placement{},
                change.placement);
  }
  return state;
}

std::optional<Action> start_or_evict(const State& state, Placer& placer, const Job& job) {
  // Only a gang of unlike parts has not been tried on the sketch itself.
  if (job.form->has_roles()) {
    if (std::optional<Placement> found = find_start(state, placer, job).placement)
      return Action{Action::Kind::claim, job.id, state.charge_of(*found), std::move(*found)};
  }
  if (job.restraint == Restraint::no_evictions) return std::nullopt;
  Donors donors;
  donors.survey(state);
  return Evictor(state, donors, job).search(state.changes.nodes, false).claim;
}

}  // namespace

Want want_of(const State& state, const Job& job, std::size_t size) {
  Want want{job, size, binding_end(state, job)};
  if (const Course* course = state.find_course(job.id)) {
    want.job.form = course->sizes[size].form;
    want.job.form_id = course->sizes[size].form_id;
  }
  return want;
}

GpuUnits all_leftovers(const State& state) {
  GpuUnits gpus;
  for (const JobId id : state.sized) gpus += leftover_of(state, state.job(id));
  return gpus;
}

bool place(Sketch& sketch, Placer& placer, const Want& want) {
  const State& state = sketch.state();
  const Job& job = want.job;
  const Placement& runs = state.ledger.placement(job.id);
  Sketch next = sketch;
  // What it has given up only on paper is the first that it takes again.
  Placement has = next.placement(job.id);
  for (const Replica& replica : job.form->most > 1 ? runs : Placement{}) {
    if (std::ssize(has) == job.form->most || std::ranges::count(has, replica) > 0 ||
        !next.has_room({replica}))
      continue;
    has.push_back(replica);
    next.set(job.id, want.size, has);
  }
  const auto allows = [&](const Charge& charge) {
    return queues_allow(sketch, job, charge) && leaves_pledged_room(state, job, charge, want.ends);
  };
  if (std::ssize(has) < job.form->least) {
    const Access access(state, job, Access::Manner::polite, want.ends);
    const std::optional<Placement> more = find_place(
        state, placer, access, supply_after(next, access), next.free_stocks(), has, allows);
    if (!more) return false;
    has.insert(has.end(), more->begin(), more->end());
  }
  if (std::ranges::is_permutation(has, runs)) has = runs;
  sketch.set(job.id, want.size, std::move(has));
  return true;
}

bool put_back(Sketch& sketch, const Job& job, Time target) {
  const State& state = sketch.state();
  Slicer::Newcomer newcomer{&job, appraise(sketch, job, target), binding_end(state, job)};
  // It takes no more than it had: what is spare is given out later, to whoever gains most.
  for (std::size_t size = state.course(job.id).size + 1; size < newcomer.appraisal.anew.size();
       ++size)
    newcomer.appraisal.anew[size].reset();
  std::optional<Sketch> next = Slicer(sketch).insert(newcomer, is_sound);
  if (next) sketch = std::move(*next);
  return next.has_value();
}

void save_if_possible(Sketch& sketch, const Job& job) {
  const State& state = sketch.state();
  const Course& course = state.course(job.id);
  if (queues_allow(sketch, job, job.account.planned) && sketch.restore(job.id)) return;
  if (course.by_slice) {
    if (!put_back(sketch, job, target_of(state, job))) put_back(sketch, job, end_of_time);
    return;
  }
  Placement left;
  for (const Replica& replica : state.ledger.planned(job.id)) {
    left.push_back(replica);
    if (!sketch.has_room(left)) left.pop_back();
  }
  if (std::ssize(left) < course.sizes[0].form->most) return;
  Sketch next = sketch;
  const std::size_t size = size_of(state, course, left);
  next.set(job.id, size, left);
  shrink(next, job.id, size);
  if (queues_allow(sketch, job, state.charge_of(next.placement(job.id))) && is_sound(next))
    sketch = std::move(next);
}

std::vector<std::pair<Redraw, Rule>> shrink_instead(const State& state, Action& claim) {
  const auto could_shrink = [&](const Victim& victim) {
    const Job& job = state.job(victim.job);
    return job.has_resources() && can_yield(state, job) && !state.course(job.id).by_slice;
  };
  std::vector<std::pair<Redraw, Rule>> shrinks;
  if (std::ranges::none_of(claim.victims, could_shrink)) return shrinks;
  Sketch sketch = sketch_of(state, claim);
  std::erase_if(claim.victims, [&](const Victim& victim) {
    if (!could_shrink(victim)) return false;
    Sketch next = sketch;
    save_if_possible(next, state.job(victim.job));
    const auto change = next.changes().find(victim.job);
    if (change == next.changes().end() || change->second.placement.empty()) return false;
    shrinks.emplace_back(change->second, victim.rule);
    sketch = std::move(next);
    return true;
  });
  return shrinks;
}

std::optional<Sketch> make_room(const Sketch& sketch, Placer& placer, const Want& want) {
  const State& state = sketch.state();
  const Job& job = want.job;
  const Course* course = state.find_course(job.id);
  const bool by_slice = course != nullptr && course->by_slice;
  Sketch base = sketch;
  base.pin(job.id);
  if (by_slice || !job.has_resources()) base.lift(job.id);
  const auto will_do = [&](const Sketch& made) { return is_fair(made, job) && is_sound(made); };
  if (job.form->has_roles() && !base.changes().empty()) return std::nullopt;
  if (Sketch direct = base; place(direct, placer, want) && will_do(direct)) return direct;
  if (job.form->has_roles()) return std::nullopt;
  if (std::optional<Sketch> made = by_slice ? insert_slice(base, want) : std::nullopt) return made;
  const std::vector<Slicer::Site> sites = sites_to_empty(base, job);
  for (const Reach reach : reaches_for(base, job)) {
    bool fits = false;
    for (std::size_t first = 0; first == 0 || first < std::min(sites.size(), most_first_sites);
         ++first) {
      std::optional<Sketch> made =
          clear_for(base, placer, want, std::span(sites).subspan(first), reach);
      if (made && will_do(*made)) return made;
      fits |= made.has_value();
    }
    if (!fits && reach == Reach::all) break;
  }
  return std::nullopt;
}

Action action_of(const Sketch& sketch, JobId job, Rule rule) {
  const Placement& placement = sketch.placement(job);
  Action action{.kind = Action::Kind::claim,
                .job = job,
                .charge = sketch.state().charge_of(placement),
                .placement = placement,
                .size = sketch.size(job)};
  for (const auto& [id, change] : sketch.changes()) {
    if (id == job) continue;
    if (change.placement.empty()) {
      action.victims.push_back({id, rule});
    } else {
      action.redraws.push_back(change);
    }
  }
  return action;
}

std::optional<Action> shrink_and_evict(const State& state, Placer& placer, const Want& want) {
  const Job& job = want.job;
  Sketch sketch = all_shrunk_for(state, job);
  const std::vector<Redraw> shrunk = sketch.redraws();
  std::optional<Action> claim = shrunk.empty()
                                    ? start_or_evict(state, placer, job)
                                    : start_or_evict(with_sketch_done(sketch), placer, job);
  if (!claim || !leaves_pledges(state, job, claim->placement, want.ends)) return std::nullopt;
  claim->size = want.size;
  for (const Victim& victim : claim->victims) sketch.set(victim.job, 0, victim.keeps);
  sketch.set(job.id, want.size, claim->placement);
  for (const Redraw& redraw : shrunk) {
    const Job& other = state.job(redraw.job);
    if (std::ranges::count(claim->victims, other.id, &Victim::job) > 0) continue;
    // What its own queue gives up may be what entitles it to the rest.
    if (other.queue == job.queue || !queues_allow(sketch, other, other.account.planned) ||
        !sketch.restore(other.id))
      claim->redraws.push_back(redraw);
  }
  return is_sound(sketch) ? claim : std::nullopt;
}

std::optional<Action> find_squeeze(const State& state, Placer& placer, const Job& job,
                                   bool may_evict) {
  if (job.form->variants.empty()) return std::nullopt;
  const Course* course = state.find_course(job.id);
  const Want want = want_of(state, job, course == nullptr ? 0 : course->size);
  const Sketch blank(state);
  const GpuUnits leftovers = all_leftovers(state);
  if (job.form->gpus <= blank.free_gpus() + leftovers) {
    if (const std::optional<Sketch> made = make_room(blank, placer, want))
      return action_of(*made, job.id, Rule::spare);
  }
  // This copies the state, and most often there is nothing that it could shrink.
  if (!leftovers.any() || (!may_evict && !job.form->has_roles()) ||
      all_shrunk_for(state, job).changes().empty())
    return std::nullopt;
  return shrink_and_evict(state, placer, want);
}

}  // namespace allot
