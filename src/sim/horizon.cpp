#include "sim/horizon.hpp"

#include <algorithm>

#include "core/tenure.hpp"

namespace allot {

Horizon::Horizon(const Scenario& scenario) {
  for (const ScenarioEvent& event : scenario.events) note_headway(event.at);
  for (const JobSpec& job : scenario.jobs) {
    note_headway(job.submit);
    for (const ServiceRequest& request : job.requests) note_headway(request.at);
  }
}

bool Horizon::is_past(Time next, const Scheduler& scheduler, const Agenda& agenda) const {
  constexpr Millis a_week_and_more{std::int64_t{8} * 86'400'000};
  const State& state = scheduler.state();
  if (!state.has_hours) return false;
  for (const Alarm alarm : {Alarm::time_limit, Alarm::max_wait, Alarm::pledge}) {
    if (!state.timers.pending(alarm).empty()) return false;
  }
  const auto is_in_use = [&](const auto& entry) {
    return entry.second.hours && !state.ledger.holders(entry.first).empty();
  };
  if (agenda.steps().empty() && scheduler.backlog().forms().empty() && state.growable.empty() &&
      state.sized.empty() && std::ranges::none_of(state.tenures, is_in_use))
    return true;
  const auto will_come = [&](const Step& step) {
    const auto is_open = [&](const Replica& at) { return closing_of(state, at.node) >= step.at; };
    return step.kind == Step::Kind::finish &&
           std::ranges::all_of(state.ledger.placement(static_cast<JobId>(step.index)), is_open);
  };
  return next > headway_ + a_week_and_more && std::ranges::none_of(agenda.steps(), will_come);
}

}  // namespace allot
