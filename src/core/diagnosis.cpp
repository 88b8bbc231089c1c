#include "core/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "core/access.hpp"
#include "core/inspection.hpp"
#include "core/site_refusal.hpp"
#include "core/sizing/pledges.hpp"
#include "core/starter.hpp"
#include "core/warrant.hpp"

namespace allot {
namespace {

using Cause = Diagnosis::Cause;

// REQUIRES: admission has seen the job's queue.
bool could_ever_run(const Scheduler& scheduler, const Job& job, const Variant& model) {
  const State& idle = scheduler.idle();
  Job alone = job;
  alone.queue = idle.tree().find(scheduler.state().tree()[job.queue].name).value_or(whole_cluster);
  return fits(idle, alone, model) && !barrier(idle, alone, idle.least_charge(alone, model));
}

std::vector<JobId> jobs_among(const std::vector<Holder>& holders) {
  std::vector<JobId> jobs;
  jobs.reserve(holders.size());
  for (const Holder& holder : holders) jobs.push_back(holder.job);
  std::ranges::sort(jobs);
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  return jobs;
}

// Those that are leaving its GPUs, or a node that has too little else for it. If there are none, it
// needs their room in the queues.
std::vector<JobId> victims_of(const State& state, const Job& job) {
  const Ledger& ledger = state.ledger;
  std::map<NodeId, HostResources> needs;
  std::set<JobId> victims;
  for (const Replica& replica : ledger.planned(job.id)) {
    HostResources& need = needs[replica.node];
    need.add(replica.host, 1);
    const bool crowded = !ledger.present_stock(replica.node).host.covers(need);
    const auto in_the_way = [&](const Replica& other) {
      return other.node == replica.node &&
             (crowded || std::ranges::find_first_of(other.gpus, replica.gpus) != other.gpus.end());
    };
    for (const auto& [other, replicas] : ledger.holders(replica.node)) {
      if (state.departing.contains(other) && !victims.contains(other) &&
          std::ranges::any_of(ledger.placement(other), in_the_way))
        victims.insert(other);
    }
  }
  if (victims.empty()) victims = state.departing;
  return {victims.begin(), victims.end()};
}

Refusal barred(const State& state, const Job& job, const Models& models) {
  return {.queues = explain_barrier(state, job, models), .replicas = job.form->least};
}

Diagnosis by_the_queues(const State& state, const Job& job, const Models& models) {
  Refusal refusal = barred(state, job, models);
  if (!refusal.queues) return {};
  const QueueShortfall room = *refusal.queues;
  Diagnosis found{
      std::array{Cause::limit, Cause::lend, Cause::firm}.at(static_cast<std::size_t>(room.kind)),
      std::move(refusal)};
  if (room.held_by) found.cause = Cause::room_held;
  found.in_the_way = jobs_among(room.holders);
  return found;
}

// The job fits in what is free.
Diagnosis by_what_is_kept(const State& state, const Job& job) {
  const Access access(state, job, Access::Manner::passing);
  for (const auto& [node, stock] : access.narrowed()) {
    const auto loses = [&, at = node, &left = stock](const Fit& fit) {
      return fit.slots(at, left) < fit.slots(state.ledger.room(at));
    };
    if (!job.form->has_roles() && std::ranges::none_of(job.form->fits, loses)) continue;
    for (const Reserved& reserved : state.reservations) {
      if (reserved.gpus.contains(node) && keeps_off(state, job, reserved))
        return {.cause = Cause::reservation, .reservation = &reserved.reservation};
    }
    if (const Hold* hold = access.hold_on(node)) {
      return {.cause = Cause::hold,
              .hold = hold,
              .in_the_way = {hold->blockers.begin(), hold->blockers.end()}};
    }
  }
  const auto is_bound = [&](const auto& entry) {
    return is_bound_by(entry.second, job, job.ends_by(state.now));
  };
  const auto pledge = std::ranges::find_if(state.pledges, is_bound);
  if (pledge == state.pledges.end()) return {};
  return {.cause = Cause::pledge, .pledged = pledge->first};
}

Diagnosis by_the_hardware(const Scheduler& scheduler, const Job& job, const Models& open) {
  const bool all_open = open.size() == job.form->variants.size();
  Refusal refusal =
      explain_refusal(scheduler.state(), scheduler.idle(), job, all_open ? Models{} : open);
  Diagnosis found{refusal.needs_repair ? Cause::hardware : Cause::resources};
  if (refusal.needs_repair && refusal.out_of_service.empty() && !refusal.away.empty())
    found.cause = Cause::hours;
  found.in_the_way = jobs_among(refusal.holders);
  found.refusal = std::move(refusal);
  return found;
}

// The job fits in what is free, on one of these models.
Diagnosis by_the_site(const State& state, const Job& job, const Models& open) {
  Refusal refusal{.hours = explain_hours(state, job, open), .replicas = job.form->least};
  refusal.replicas_that_fit = refusal.replicas;
  if (refusal.hours) return {Cause::hours, std::move(refusal)};
  refusal.power = explain_power(state, job, open, false);
  if (!refusal.power) {
    if (Diagnosis kept = by_what_is_kept(state, job); kept.cause != Cause::none) return kept;
    refusal.power = explain_power(state, job, open, true);
  }
  if (!refusal.power) return {};
  Diagnosis found{Cause::power};
  for (const auto& [id, draw] : refusal.power->users) found.in_the_way.push_back(id);
  found.refusal = std::move(refusal);
  return found;
}

}  // namespace

const char* to_string(Diagnosis::Cause cause) {
  return std::array{"never",       "limit",   "lend",     "firm",      "room_held", "hold",
                    "reservation", "victims", "hardware", "resources", "pause",     "promised",
                    "pledge",      "none",    "power",    "hours"}
      .at(static_cast<std::size_t>(cause));
}

Diagnosis diagnose(const Scheduler& scheduler, JobId id) {
  const State& state = scheduler.state();
  const Job& job = state.job(id);
  if (job.stage == Stage::claiming)
    return {.cause = Cause::victims, .in_the_way = victims_of(state, job)};
  if (state.pledges.contains(id)) return {.cause = Cause::promised, .pledged = id};
  // It was admitted, but the rules or the machine may have changed since.
  if (std::optional<Refusal> never =
          scheduler.never_runs(request_like(state, job, job.form->needs)))
    return {Cause::never, std::move(never)};
  if (job.stage == Stage::pausing) return {Cause::pause};

  Models open;
  Models closed;
  for (const Variant& model : job.form->variants) {
    if (!could_ever_run(scheduler, job, model)) continue;
    (barrier(state, job, state.least_charge(job, model)) ? closed : open).push_back(&model);
  }
  const auto fits_now = [&](const Variant* model) { return fits(state, job, *model); };
  if (open.empty()) {
    Diagnosis hardware = by_the_hardware(scheduler, job, closed);
    if (hardware.cause != Cause::resources) return hardware;
    Diagnosis found = by_the_queues(state, job, closed);
    // Quotas, and what they leave, shrink with the hardware. Limits do not.
    if (found.refusal && hardware.refusal && found.cause != Cause::limit) {
      found.refusal->out_of_service = std::move(hardware.refusal->out_of_service);
      found.refusal->away = std::move(hardware.refusal->away);
    }
    return found;
  }
  if (std::ranges::any_of(open, fits_now)) return by_the_site(state, job, open);
  Diagnosis found = by_the_hardware(scheduler, job, open);
  std::erase_if(closed, std::not_fn(fits_now));
  if (!closed.empty()) found.barred_model = barred(state, job, closed);
  return found;
}

bool has_a_case(const State& state, const Job& job, const Job& other) {
  if (job.queue == other.queue) return job.priority > other.priority;
  const QueueId ours = state.tree().split(job.queue, other.queue).first;
  return std::ranges::any_of(job.form->variants, [&](const Variant& model) {
    return state.shares.class_of(ours, job.queue, state.least_charge(job, model)) !=
           Shares::Standing::Class::beyond;
  });
}

Immunity immunity_of(const State& state, const Job& job, const Job& other) {
  if (other.promised) return Immunity::promised;
  if (!other.preemptible) return Immunity::firm;
  if (!job.may_evict) return Immunity::meek;
  for (const Variant& model : job.form->variants) {
    const Warrant warrant(state, job, state.least_charge(job, model), false);
    if (warrant.fate_of(other) != Judge::Fate::stays && job.restraint != Restraint::no_evictions)
      return Immunity::none;
  }
  const bool at_home = job.queue == other.queue;
  if (at_home && other.priority >= job.priority &&
      (other.priority > job.priority || job.spent || !other.yields_its_turn()))
    return Immunity::priority;
  if (other.shielded_until > state.now) return Immunity::shielded;
  if (!other.mature) return Immunity::min_runtime;
  if (job.restraint != Restraint::none) return Immunity::restraint;
  if (!has_a_case(state, job, other)) return Immunity::own_share;
  return other.from_hold ? Immunity::from_hold : Immunity::their_share;
}

PlaceInLine place_in_line(const Scheduler& scheduler, JobId id) {
  const State& state = scheduler.state();
  const Job& job = state.job(id);
  const Ticket own = ticket_of(state, job);
  Ticket first = own;
  PlaceInLine place{.waiting = 1};
  if (job.queue >= scheduler.backlog().lanes().size()) return place;
  for (const Line& line : scheduler.backlog().lanes()[job.queue].lines) {
    for (const auto& [user, arrival, other] : line.jobs) {
      if (other == id) continue;
      const Ticket ticket = ticket_of(state, state.job(other));
      ++place.waiting;
      if (ticket < own) ++place.position;
      first = std::min(first, ticket);
    }
  }
  if (first != own) place.first = first.job;
  return place;
}

}  // namespace allot
