#include "core/round.hpp"

#include <algorithm>
#include <utility>

#include "core/hold_search.hpp"
#include "core/warrant.hpp"

namespace allot {
namespace {

// With more changed nodes than this, it is quicker to try everything.
constexpr std::size_t most_changes = 64;
constexpr GpuUnits nothing{-1};

// A search for a gang's domain costs as much as there are nodes with room, so on a large cluster it
// pays to count the slots around the one that changed.
bool may_take_all_around(const State& state, const Form& form, NodeId node) {
  if (!form.within || form.has_roles() || state.cluster().nodes.size() <= small_cluster)
    return true;
  const int domain = form.within->of_node[node];
  if (domain < 0) return false;
  int missing = form.least;
  return std::ranges::any_of(form.within->members[static_cast<std::size_t>(domain)],
                             [&](NodeId each) {
                               if (state.ledger.unseated(each) >= form.replica_floor)
                                 missing -= form.fits[0].slots(state.ledger.room(each));
                               return missing <= 0;
                             });
}

// Whether it waits for its turn to search, and cannot use the most that a changed node might give.
bool is_dormant(const Line& line, GpuUnits on_changes) {
  return line.memory.resting && line.memory.owed && (line.gang || line.replica > on_changes);
}

}  // namespace

void Round::begin(State& state, const Backlog& backlog) {
  Changes& changes = state.changes;
  ++number_;
  nodes_.insert(nodes_.end(), changes.nodes.begin(), changes.nodes.end());
  std::ranges::sort(nodes_);
  nodes_.erase(std::ranges::unique(nodes_).begin(), nodes_.end());
  everything_ |= changes.everything || nodes_.size() > most_changes;
  if (everything_) nodes_.clear();
  loosened_ |= changes.loosened;
  use_changed_ |= !changes.queues.empty();
  holds_changed_ |= std::exchange(holds_version_, state.holds.version) != state.holds.version;
  const bool wakes = changes.everything || !changes.nodes.empty();
  changes.nodes.clear();
  changes.queues.clear();
  changes.everything = changes.loosened = false;

  if (!wakes) return;
  for (const auto& [id, count] : backlog.forms()) {
    FormState& form = forms_[id];
    if (form.asleep) form.asleep = !everything_ && !is_roomy(state, state.forms[id]);
  }
}

void Round::end() {
  ++number_;
  nodes_.clear();
  everything_ = loosened_ = use_changed_ = holds_changed_ = false;
}

void Round::set_asleep(FormId form, bool asleep) {
  if (form >= forms_.size()) forms_.resize(form + 1);
  forms_[form].asleep = asleep;
  // A form that comes back has not been followed meanwhile.
  if (!asleep) forms_[form] = {.may_hold = true};
}

void Round::set_hindered(FormId form, bool even_as_a_guest) {
  forms_[form].hindered_in = number_;
  if (even_as_a_guest) forms_[form].shut_out_in = number_;
}

// Whether it is plain that the holds keep the line's jobs out, as they did another of its form.
bool Round::is_kept_out(const State& state, const Lane& lane, const Line& line,
                        const Outlook& outlook) const {
  const FormState& form = forms_[line.traits.form];
  const bool may_pass = line.traits.preemptible || !line.by_time_left.empty();
  return (may_pass ? form.shut_out_in : form.hindered_in) == number_ &&
         line.gpus > outlook.by_quota && !line.traits.claiming && !lane.fresh &&
         !lane.summary.holds && state.only_holds_hinder();
}

bool Round::is_roomy(const State& state, const Form& form) const {
  return std::ranges::any_of(nodes_, [&](NodeId node) {
    return state.ledger.unseated(node) >= form.replica_floor &&
           std::ranges::any_of(form.fits,
                               [&](const Fit& fit) {
                                 return fit.slots(state.ledger.room(node)) > 0 && fit.allows(node);
                               }) &&
           may_take_all_around(state, form, node);
  });
}

GpuUnits Round::Spot::spoils(const State& state, QueueId queue, GpuUnits gpus) const {
  GpuUnits sum;
  for (const Tenant& tenant : evictable) {
    if (tenant.queue == queue) continue;
    if (std::exchange(tenant.asker, queue) != queue)
      tenant.largest = largest_taker(state, queue, tenant.queue, tenant.gpus);
    if (gpus <= tenant.largest) sum += tenant.gpus;
  }
  return sum;
}

void Round::survey_nodes(const State& state) {
  spots_.resize(nodes_.size());
  most_free_ = nothing;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    Spot& spot = spots_[index];
    spot.free = std::max(state.ledger.unseated(nodes_[index]), {});
    spot.borrowed = spot.over_share = {};
    spot.evictable.clear();
    for (const Ledger::Seat& seat : state.ledger.seats(nodes_[index])) {
      const Ledger::Badge& job = seat.badge;
      if (!job.evictable) continue;
      spot.evictable.push_back({job.queue, seat.gpus, {job.priority, job.keeps_its_turn}});
      if (std::ranges::binary_search(donors_.over_quota, job.queue)) spot.borrowed += seat.gpus;
      if (!job.from_hold && seat.gpus <= donors_.surpluses[job.queue]) spot.over_share += seat.gpus;
    }
    most_free_ = std::max(most_free_, spot.free);
  }
}

void Round::survey(const State& state, const Backlog& backlog) {
  donors_.survey(state);
  survey_nodes(state);
  all_free_ =
      state.ledger.impaired().empty() && !state.grid.any()
          ? state.tree()[whole_cluster].limit.gpus() - state.shares.use(whole_cluster).gpus()
          : GpuUnits{unlimited};
  some_awake_ = false;
  roomy_ = may_hold_ = {};
  const bool moved = std::exchange(holds_moves_, state.holds.moves) != state.holds.moves;
  for (const auto& [id, count] : backlog.forms()) {
    FormState& form = forms_[id];
    form.roomy = !form.asleep && (everything_ || is_roomy(state, state.forms[id]));
    if (moved) form.may_hold = may_hold_a_place(state, state.forms[id]);
    if (form.roomy) roomy_.set(bit_of(id));
    if (form.may_hold) may_hold_.set(bit_of(id));
    some_awake_ |= !form.asleep;
  }
}

Round::Outlook Round::outlook(const State& state, QueueId queue, const Lane& lane) const {
  Outlook outlook{nothing, nothing, nothing, nothing};
  outlook.queue = queue;
  if (lane.summary.barred || lane.fresh) {
    outlook.leeway = outlook.leeway_behind = leeway_of(state, queue, INT_MAX);
    for (const Hold& hold : state.holds.all) {
      if (hold.rooms.empty() || state.job(hold.job).queue != queue) continue;
      outlook.holder_priority = state.job(hold.job).priority;
      outlook.leeway_behind = leeway_of(state, queue, outlook.holder_priority);
    }
  }
  const Shares& shares = state.shares;
  for (QueueId each = queue; each != whole_cluster; each = state.tree()[each].parent) {
    const GpuUnits use = shares.use(each).gpus();
    outlook.by_quota = std::max(outlook.by_quota, shares.quota_room(each));
    if (!donors_.over_share.empty())
      outlook.by_share = std::max(outlook.by_share, shares.share(each) - use);
    if (!donors_.over_quota.empty() && !use.any()) outlook.by_nothing = {unlimited};
  }
  if (!donors_.over_quota.empty()) outlook.by_reclaim = outlook.by_quota;
  const std::set<Evictable>& own = state.members[queue].evictable;
  if (own.empty()) return outlook;
  outlook.weakest = &*own.begin();
  for (const Spot& spot : spots_) {
    for (const Spot::Tenant& tenant : spot.evictable) {
      const Evictable*& weakest = outlook.weakest_on_changes;
      if (tenant.queue == queue && (weakest == nullptr || tenant.standing < *weakest))
        weakest = &tenant.standing;
    }
  }
  return outlook;
}

bool Round::concerns(const State& state, const Lane& lane, const Outlook& outlook) const {
  const Lane::Summary& lines = lane.summary;
  if (lane.fresh || lines.holds || everything_) return true;
  if ((lines.open_forms & roomy_).any()) return true;
  if (holds_changed_ && (lines.open_forms & may_hold_).any()) return true;
  const GpuUnits smallest = lane.sizes.begin()->first;
  if (lines.hindered && use_changed_ && smallest <= outlook.by_quota) return true;
  if (lines.barred) {
    const Leeway& leeway = outlook.leeway;
    if (holds_changed_ && (leeway.unheld_limit || leeway.unheld_firm_room)) return true;
    if (smallest <= (lines.preemptible ? leeway.preemptible : leeway.firm) &&
        (roomy_.any() || (loosened_ && some_awake_) ||
         ((loosened_ || holds_changed_) && may_hold_.any()))) {
      return true;
    }
  }
  return concerns_evictions(state, lane, outlook);
}

bool Round::concerns_evictions(const State& state, const Lane& lane, const Outlook& outlook) const {
  const Lane::Summary& lines = lane.summary;
  const GpuUnits by_quota = std::max(outlook.by_reclaim, outlook.by_nothing);
  if ((use_changed_ || !nodes_.empty() || loosened_) &&
      lines.smallest_searching <= std::max(by_quota, outlook.by_share)) {
    return true;
  }
  for (const Spot& spot : spots_) {
    const auto reaches = [&](GpuUnits most, GpuUnits victims) {
      return victims.any() && lines.smallest_resting <= std::min(most, spot.free + victims);
    };
    if ((reaches(by_quota, spot.borrowed) || reaches(outlook.by_share, spot.over_share)) &&
        reaches({unlimited}, spot.spoils(state, outlook.queue, lines.smallest_resting))) {
      return true;
    }
  }
  const auto beats = [](std::pair<int, bool> rank, const Evictable* other) {
    return other != nullptr && goes_before(rank.first, !rank.second, *other);
  };
  const std::pair<int, bool> top = lane.ranks.rbegin()->first;
  return beats(top, outlook.weakest_on_changes) ||
         (lines.barred && loosened_ && beats(top, outlook.weakest)) ||
         (lines.gang_replica <= most_free_ && beats(lines.gang_rank, outlook.weakest));
}

Round::Means Round::means_of(const State& state, const Line& line, const Outlook& outlook) const {
  const Traits& traits = line.traits;
  Means means;
  if (traits.claiming || traits.restraint == Restraint::no_evictions) return means;
  means.by_quota = line.gpus <= outlook.by_reclaim && (line.gpus.any() || state.tree().intricate());
  if (traits.restraint != Restraint::none) return means;
  means.at_home =
      outlook.weakest != nullptr && goes_before(traits.priority, traits.spent, *outlook.weakest);
  means.on_guests = traits.holder.has_value();
  if (!line.gpus.any()) return means;
  means.by_quota |= line.gpus <= outlook.by_nothing;
  means.by_share = line.gpus <= outlook.by_share &&
                   (means.at_home || means.on_guests || line.gpus <= donors_.surplus + all_free_);
  return means;
}

bool Round::is_near(const State& state, const Line& line, const Outlook& outlook,
                    const Means& means) const {
  return std::ranges::any_of(spots_, [&](const Spot& spot) {
    if (means.on_guests) return true;
    bool has_victims = means.by_quota || means.by_share;
    GpuUnits reach = spot.free;
    if (has_victims) {
      reach += std::min(spot.spoils(state, outlook.queue, line.gpus),
                        means.by_quota ? spot.borrowed + spot.over_share : spot.over_share);
    }
    if (means.at_home && outlook.weakest_on_changes) {
      for (const Spot::Tenant& tenant : spot.evictable) {
        if (tenant.queue != outlook.queue ||
            !goes_before(line.traits.priority, line.traits.spent, tenant.standing)) {
          continue;
        }
        reach += tenant.gpus;
        has_victims = true;
      }
    }
    return line.replica <= reach && (has_victims || line.gang);
  });
}

void Round::find_look(const State& state, const Line& line, const Outlook& outlook,
                      Due& due) const {
  const Means means = means_of(state, line, outlook);
  const bool abroad = means.by_quota || means.by_share;
  if (!means.at_home && !means.on_guests && !abroad) return;
  const Line::Memory& memory = line.memory;
  if (memory.barred && !line.traits.preemptible && line.gpus > outlook.leeway.firm_by_evicting)
    return;
  const bool asleep = memory.resting && memory.owed;
  due.evict = Due::Look::nowhere;
  if (asleep && line.gang) return;
  const bool has_hopes = abroad || means.on_guests || outlook.weakest_on_changes != nullptr ||
                         (line.gang && line.replica <= most_free_);
  due.near = has_hopes && is_near(state, line, outlook, means);
  if (asleep && !due.near) return;
  // Room under a limit can be made on any node.
  const bool more_room =
      memory.barred &&
      (loosened_ || (!nodes_.empty() && (abroad || outlook.weakest_on_changes != nullptr)));
  const bool wide = memory.fresh || everything_ || (abroad && use_changed_) || more_room ||
                    (means.on_guests && loosened_) ||
                    (memory.hindered && use_changed_ && line.gpus <= outlook.by_quota);
  if (wide || due.near) due.evict = wide ? Due::Look::everywhere : Due::Look::at_changes;
}

std::vector<std::pair<Line*, Round::Due>> Round::due_lines(const State& state, Lane& lane,
                                                           const Outlook& outlook) const {
  // Most lines are ruled out by their size alone.
  const GpuUnits abroad = std::max({outlook.by_reclaim, outlook.by_share, outlook.by_nothing});
  GpuUnits at_home = nothing;
  GpuUnits on_changes = nothing;
  for (const Spot& spot : spots_) {
    GpuUnits reach = spot.free;
    for (const Spot::Tenant& tenant : spot.evictable)
      reach += tenant.queue == outlook.queue ? tenant.gpus : GpuUnits{};
    at_home = std::max(at_home, reach);
    if (abroad != nothing) reach += spot.spoils(state, outlook.queue, lane.sizes.begin()->first);
    on_changes = std::max(on_changes, reach);
  }
  const FormMask forms = holds_changed_ ? roomy_ | may_hold_ : roomy_;
  std::vector<std::pair<Line*, Due>> lines;
  for (Line& line : lane.lines) {
    const Line::Memory& memory = line.memory;
    const bool dormant = is_dormant(line, on_changes);
    const bool may_evict =
        !dormant && (line.gpus <= abroad || (line.replica <= at_home &&
                                             (line.gang || outlook.weakest_on_changes != nullptr)));
    const bool suspect = everything_ || memory.fresh || memory.barred || line.traits.holder ||
                         (memory.hindered && line.gpus <= outlook.by_quota) || may_evict ||
                         forms[bit_of(line.traits.form)];
    if (!suspect || memory.round == number_) continue;
    Due what = due(state, line, outlook);
    if (what.start && is_kept_out(state, lane, line, outlook)) {
      what.start = false;
      lane.summary.hindered = line.memory.hindered = true;
    }
    if (what.any()) lines.emplace_back(&line, what);
  }
  return lines;
}

Round::Due Round::due(const State& state, const Line& line, const Outlook& outlook) const {
  const FormState& form = forms_[line.traits.form];
  const Line::Memory& memory = line.memory;
  const Traits& traits = line.traits;
  const Leeway& leeway =
      traits.priority > outlook.holder_priority ? outlook.leeway : outlook.leeway_behind;
  const bool open = !memory.barred || traits.holder || traits.claiming ||
                    line.gpus <= (traits.preemptible ? leeway.preemptible : leeway.firm);
  const bool opened = open && memory.barred && loosened_;
  Due due;
  find_look(state, line, outlook, due);
  due.start = open && !form.asleep &&
              (memory.fresh || form.roomy || opened ||
               (memory.hindered && use_changed_ && line.gpus <= outlook.by_quota));
  due.squeeze = everything_ && !state.sized.empty() && !traits.claiming;
  if (!traits.ripe || traits.claiming) return due;
  const bool room_unheld = leeway.unheld_limit || (leeway.unheld_firm_room && !traits.preemptible);
  due.hold = memory.fresh || traits.holder || (memory.barred && room_unheld && holds_changed_) ||
             (form.may_hold && open && (holds_changed_ || opened));
  return due;
}

}  // namespace allot
