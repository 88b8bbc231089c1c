#include "core/site_refusal.hpp"

#include <algorithm>
#include <limits>

#include "core/clearing.hpp"
#include "core/inspection.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

std::vector<NodeId> nodes_with_room(const State& state, const Form& form) {
  std::vector<NodeId> nodes;
  for (const Fit& fit : form.fits) {
    const std::vector<NodeId> some =
        state.ledger.nodes_with_room(fit, std::numeric_limits<std::size_t>::max());
    nodes.insert(nodes.end(), some.begin(), some.end());
  }
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

// A place on what is free of these nodes, whatever is held or reserved there.
std::optional<Placement> place_among(const State& state, const Job& job, const Variant& model,
                                     const std::vector<NodeId>& nodes, const Supply* supply) {
  const Access access(state, job, Access::Manner::heedless);
  NobodyGoes judge;
  std::optional<Cleared> found =
      Clearing{&state, &access, &judge, &model, true, supply}.solve(nodes);
  return found ? std::optional(std::move(found->placement)) : std::nullopt;
}

bool fits_among(const State& state, const Job& job, const Models& models,
                const std::vector<NodeId>& nodes) {
  const Supply supply(state, Access(state, job, Access::Manner::heedless), true);
  return std::ranges::any_of(models, [&](const Variant* model) {
    return place_among(state, job, *model, nodes, &supply).has_value();
  });
}

// Those that share a GPU share what it counts for.
Watts draw_of(const State& state, JobId id, BudgetId budget) {
  const bool runs = !state.ledger.placement(id).empty();
  const Grid::Book book = runs ? Grid::present : Grid::planned;
  Watts sum;
  for (const Replica& replica : runs ? state.ledger.placement(id) : state.ledger.planned(id)) {
    if (std::ranges::count(state.grid.budgets_on(replica.node), budget) == 0) continue;
    for (const std::size_t gpu : replica.gpus) {
      sum.value += state.grid.weight(budget, replica.node, gpu, book).value /
                   state.grid.users(replica.node, gpu, book);
    }
  }
  return sum;
}

PowerShortfall spell_out(const State& state, const Overload& over) {
  const Budget& budget = state.grid.budget(over.budget);
  PowerShortfall lack{.budget = budget.name,
                      .stated = budget.stated,
                      .usable = budget.usable,
                      .base = state.grid.base(over.budget),
                      .need = over.need,
                      .spare = std::max(over.spare, {}),
                      .measured = state.grid.is_measured(over.budget),
                      .kept_for = over.kept_for};
  for (const JobId id : placed_jobs(state)) {
    if (const Watts draw = draw_of(state, id, over.budget); draw.any())
      lack.users.emplace_back(id, draw);
  }
  std::ranges::stable_sort(lack.users, std::greater{}, &std::pair<JobId, Watts>::second);
  return lack;
}

// `time_on` tells how long the job could have on a node.
template <class TimeOn>
std::optional<HoursShortfall> lack_of_time(const State& state, const Job& job, const Models& models,
                                           TimeOn time_on) {
  if (!state.has_hours) return std::nullopt;
  const Millis stay = stay_of(state, job);
  HoursShortfall lack{.preemptible = leaves_when_told(state, job), .stop_grace = job.stop_grace};
  if (!lack.preemptible) lack.time_left = job.time_left();
  const std::vector<NodeId> all = nodes_with_room(state, *job.form);
  std::vector<NodeId> in_time;
  for (const NodeId node : all) {
    const Millis has = time_on(node);
    (has < stay ? lack.nodes : in_time).push_back(node);
    if (has < stay) lack.longest = std::max(lack.longest, has);
  }
  if (lack.nodes.empty() || fits_among(state, job, models, in_time) ||
      !fits_among(state, job, models, all))
    return std::nullopt;
  return lack;
}

}  // namespace

std::optional<PowerShortfall> explain_power(const State& state, const Job& job,
                                            const Models& models, bool heed) {
  if (!state.grid.any()) return std::nullopt;
  const Access access(state, job, heed ? Access::Manner::passing : Access::Manner::heedless);
  const Supply supply(state, access, true);
  std::vector<NodeId> nodes = nodes_with_room(state, *job.form);
  std::erase_if(nodes, [&](NodeId node) { return !ends_in_time(state, job, node); });
  std::optional<Overload> nearest;
  for (const Variant* model : models) {
    const std::optional<Placement> place = place_among(state, job, *model, nodes, nullptr);
    if (!place) continue;
    const std::optional<Overload> over = supply.overload(*place);
    if (!over || place_among(state, job, *model, nodes, &supply)) return std::nullopt;
    if (!nearest || over->need - over->spare < nearest->need - nearest->spare) nearest = over;
  }
  return nearest ? std::optional(spell_out(state, *nearest)) : std::nullopt;
}

std::optional<HoursShortfall> explain_hours(const State& state, const Job& job,
                                            const Models& models) {
  return lack_of_time(state, job, models, [&](NodeId node) {
    const Time closes = closing_of(state, node);
    return closes == end_of_time ? closes : closes - state.now;
  });
}

std::optional<HoursShortfall> explain_short_hours(const State& idle, const Job& job,
                                                  const Models& models) {
  return lack_of_time(idle, job, models, [&](NodeId node) {
    const Tenure* tenure = tenure_of(idle, node);
    return tenure != nullptr && tenure->hours ? tenure->hours->longest() : end_of_time;
  });
}

}  // namespace allot
