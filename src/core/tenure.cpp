#include "core/tenure.hpp"

#include <algorithm>
#include <set>

namespace allot {
namespace {

// Calls `visit(job, node, when it must be told)` for each job on a node that may soon close.
template <class Visit>
void for_each_guest(const State& state, Visit visit) {
  if (state.next_shift - state.now > state.longest_grace && !state.any_closed) return;
  for (const auto& [node, tenure] : state.tenures) {
    if (!tenure.hours) continue;
    const Time closes = tenure.closed ? state.now : tenure.window.until;
    if (closes - state.now > state.longest_grace) continue;
    for (const Ledger::Seat& seat : state.ledger.seats(node)) {
      const Job& job = state.job(seat.job);
      if (job.has_resources() && leaves_when_told(state, job))
        visit(job, node, std::max(closes - job.stop_grace, job.shielded_until));
    }
  }
}

// What an elastic job goes on with.
Placement kept_elsewhere(const State& state, const Job& job) {
  if (!job.form->elastic() || job.stage != Stage::running) return {};
  Placement keeps = state.ledger.planned(job.id);
  std::erase_if(keeps, [&](const Replica& replica) {
    const Tenure* tenure = tenure_of(state, replica.node);
    return (tenure != nullptr && tenure->closed) || !ends_in_time(state, job, replica.node);
  });
  return std::ssize(keeps) >= job.form->least ? keeps : Placement{};
}

}  // namespace

void configure_tenures(State& state) {
  for (auto& [node, tenure] : state.tenures) {
    tenure.owner.clear();
    tenure.hours.reset();
  }
  state.has_hours = false;
  for (const auto& [node, owned] : state.rules.owned) {
    Tenure& tenure = state.tenures[node];
    tenure.owner = owned.owner;
    tenure.hours = owned.hours;
    state.has_hours |= owned.hours != nullptr;
  }
  for (auto& [node, tenure] : state.tenures) tenure.window = {state.now, end_of_time};
  state.next_shift = state.tenures.empty() ? end_of_time : Time{-end_of_time.value};
}

void set_withdrawn(State& state, NodeId node, bool withdrawn) {
  Tenure& tenure = state.tenures[node];
  tenure.withdrawn = withdrawn;
  state.ledger.set_away(node, tenure.closed || withdrawn);
  state.measure_capacity();
}

std::vector<NodeId> follow_hours(State& state) {
  if (state.now < state.next_shift) return {};
  const bool anew = state.next_shift.value == -end_of_time.value;
  std::vector<NodeId> shifted;
  state.next_shift = end_of_time;
  state.any_closed = false;
  for (auto& [node, tenure] : state.tenures) {
    if (tenure.hours && (anew || tenure.window.until <= state.now))
      tenure.window = tenure.hours->window(state.now);
    const bool closed = tenure.hours && state.now < tenure.window.from;
    state.any_closed |= closed;
    state.next_shift =
        std::min(state.next_shift, closed ? tenure.window.from : tenure.window.until);
    if (closed == tenure.closed) continue;
    tenure.closed = closed;
    state.ledger.set_away(node, closed || tenure.withdrawn);
    shifted.push_back(node);
  }
  state.measure_capacity();
  return shifted;
}

const Tenure* tenure_of(const State& state, NodeId node) {
  const auto found = state.tenures.find(node);
  return found == state.tenures.end() ? nullptr : &found->second;
}

bool is_away(const State& state, NodeId node) {
  const Tenure* tenure = tenure_of(state, node);
  return tenure != nullptr && (tenure->closed || tenure->withdrawn);
}

Time closing_of(const State& state, NodeId node) {
  const Tenure* tenure = state.has_hours ? tenure_of(state, node) : nullptr;
  return tenure == nullptr || tenure->closed ? end_of_time : tenure->window.until;
}

bool leaves_when_told(const State& state, const Job& job) {
  return job.preemptible || (job.steered && state.course(job.id).preemptible);
}

Millis stay_of(const State& state, const Job& job) {
  if (leaves_when_told(state, job)) return job.stop_grace + Millis{1};
  return job.time_limit ? job.ends_by(state.now) - state.now + job.stop_grace : end_of_time;
}

bool ends_in_time(const State& state, const Job& job, NodeId node, std::optional<Time> ends) {
  const Time closes = closing_of(state, node);
  if (closes == end_of_time) return true;
  if (ends && !job.preemptible && *ends + job.stop_grace > closes) return false;
  return stay_of(state, job) <= closes - state.now;
}

std::vector<std::pair<Victim, NodeId>> due_to_go_home(const State& state) {
  std::vector<std::pair<Victim, NodeId>> due;
  if (!state.has_hours) return due;
  std::set<JobId> told;
  for_each_guest(state, [&](const Job& job, NodeId node, Time at) {
    if (at <= state.now && told.insert(job.id).second)
      due.emplace_back(Victim{job.id, Rule::hours, kept_elsewhere(state, job)}, node);
  });
  return due;
}

Time next_hours_change(const State& state) {
  if (!state.has_hours) return end_of_time;
  Time next = state.next_shift;
  const auto consider = [&](Time at) {
    if (at > state.now) next = std::min(next, at);
  };
  consider(state.next_shift - state.longest_grace);
  for_each_guest(state, [&](const Job& /*job*/, NodeId /*node*/, Time at) { consider(at); });
  if (state.next_shift - state.now <= state.longest_grace) {
    for (const auto& [node, tenure] : state.tenures) {
      if (tenure.hours) consider(tenure.window.until - state.longest_grace);
    }
  }
  for (const auto& [node, holder] : state.holds.by_node) {
    if (const Time closes = closing_of(state, node); closes != end_of_time)
      consider(closes - stay_of(state, state.job(holder)) + Millis{1});
  }
  return next;
}

}  // namespace allot
