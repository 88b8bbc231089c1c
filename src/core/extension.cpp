#include "core/extension.hpp"

#include <algorithm>

#include "core/tenure.hpp"

namespace allot {
namespace {

using Kind = Reliance::Kind;

bool shares_a_node(const Placement& one, const Placement& other) {
  return std::ranges::any_of(one, [&](const Replica& at) { return touches(other, {at.node}); });
}

bool is_on(const Placement& place, const Reserved& reserved) {
  return std::ranges::any_of(place, [&](const Replica& at) {
    const auto kept = reserved.gpus.find(at.node);
    return kept != reserved.gpus.end() && uses_any(at, kept->second);
  });
}

// A preemptible job is evicted in time for both.
std::optional<Reliance> reliance_on_firm(const State& state, const Job& job, Time ends) {
  const Placement& place = state.ledger.placement(job.id);
  for (const Reserved& reserved : state.reservations) {
    const Reservation& one = reserved.reservation;
    if (one.from < ends && one.until > job.ends_by(state.now) && is_on(place, reserved) &&
        !state.tree().contains(reserved.queue, job.queue))
      return Reliance{Kind::reservation, one.id, one.from};
  }
  for (const Replica& at : place) {
    if (const Time closing = closing_of(state, at.node); closing < ends)
      return Reliance{Kind::hours, 0, closing};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Reliance> delayed_by_extension(const State& state, JobId id,
                                             std::optional<Millis> limit) {
  const Job& job = state.job(id);
  const Time ends = limit ? job.since + *limit - job.ran : end_of_time;
  const Time ended = job.ends_by(state.now);
  if (ends <= ended) return std::nullopt;
  for (const auto& [waiter, pledge] : state.pledges) {
    if (pledge.from < ends && pledge.until > ended &&
        shares_a_node(state.ledger.placement(id), pledge.place))
      return Reliance{Kind::pledge, waiter, pledge.from};
  }
  if (!job.preemptible) {
    if (const std::optional<Reliance> reliance = reliance_on_firm(state, job, ends))
      return reliance;
  }
  for (const Hold& hold : state.holds.all) {
    const bool in_the_way =
        hold.blockers.contains(id) || (hold.let_on.contains(id) && !job.preemptible);
    if (in_the_way && (hold.start < ends || hold.start == end_of_time))
      return Reliance{Kind::hold, hold.job, hold.start};
  }
  return std::nullopt;
}

}  // namespace allot
