#include "core/supply.hpp"

#include <algorithm>

#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"

namespace allot {
namespace {

std::set<JobId> gone_for(const State& state, const Hold& hold) {
  std::set<JobId> gone = hold.blockers;
  for (const JobId id : hold.let_on) {
    if (state.job(id).preemptible) gone.insert(id);
  }
  return gone;
}

std::set<JobId> gone_for(const State& state, const Pledge& pledge) {
  std::set<JobId> gone;
  for (const auto& [id, other] : state.jobs) {
    if (other.size > 0 && !is_bound_by(pledge, other, known_end(state, other))) gone.insert(id);
  }
  return gone;
}

Load load_with(const State& state, const Placement& place, const std::set<JobId>& gone) {
  Load load(state.grid, Grid::planned);
  for (const JobId id : gone) {
    for (const Replica& replica : state.ledger.planned(id)) load.lift(replica);
  }
  for (const Replica& replica : place) load.add(replica);
  return load;
}

bool is_under_a_budget(const Grid& grid, const Placement& place) {
  return std::ranges::any_of(
      place, [&](const Replica& replica) { return !grid.budgets_on(replica.node).empty(); });
}

}  // namespace

Supply::Supply(const State& state, const Access& access, bool at_once) : state_(&state) {
  if (!state.grid.any()) return;
  outlooks_.push_back({Load(state.grid, Grid::planned)});
  if (at_once) outlooks_.push_back({Load(state.grid, Grid::present), true});
  if (access.is_heedless()) return;
  const Job& job = access.job();
  for (const Hold& hold : state.holds.all) {
    if (hold.job == job.id) break;  // later holders wait behind it
    if (is_under_a_budget(state.grid, hold.place) && access.binds(hold))
      keep(hold.job, hold.place, gone_for(state, hold));
  }
  for (const auto& [id, pledge] : state.pledges) {
    if (id == job.id || !is_bound_by(pledge, job, access.ends()) ||
        !is_under_a_budget(state.grid, pledge.place))
      continue;
    keep(id, pledge.place, gone_for(state, pledge));
    for (const auto& [other_id, other] : state.pledges) {
      if (other_id == id || other_id == job.id || other.from > pledge.from ||
          other.until <= pledge.from)
        continue;
      for (const Replica& replica : other.place) outlooks_.back().load.add(replica);
    }
  }
}

void Supply::keep(JobId job, const Placement& place, std::set<JobId> gone) {
  outlooks_.push_back({load_with(*state_, place, gone), false, job});
  outlooks_.back().gone = std::move(gone);
}

void Supply::lift(JobId job, const Replica& replica, int sign) {
  for (Outlook& outlook : outlooks_) {
    if (!outlook.present && !outlook.gone.contains(job)) outlook.load.lift(replica, sign);
  }
}

void Supply::lift(JobId job) {
  if (outlooks_.empty()) return;
  for (const Replica& replica : state_->ledger.planned(job)) lift(job, replica);
}

void Supply::add(const Replica& replica) {
  for (Outlook& outlook : outlooks_) outlook.load.add(replica);
}

void Supply::add_at_once(const Placement& claim) {
  for (Outlook& outlook : outlooks_) {
    if (!outlook.present) continue;
    for (const Replica& replica : claim) outlook.load.add(replica);
  }
}

std::optional<Overload> Supply::overload(std::span<const Replica> replicas) const {
  for (const Outlook& outlook : outlooks_) {
    std::optional<Overload> found = outlook.load.overload(replicas);
    if (!found) continue;
    found->kept_for = outlook.kept_for;
    state_->grid.pinch();
    return found;
  }
  return std::nullopt;
}

// The budget's GPUs that would add `least` or more to it.
bool Supply::close_dearer(const Load& load, BudgetId budget, Watts least, const Closures& spared,
                          Closures& closed) const {
  bool any = false;
  for (const NodeId node : state_->grid.budget(budget).nodes) {
    const auto own = spared.find(node);
    GpuSet& gpus = closed[node];
    const std::size_t count = state_->cluster().nodes[node].gpus.size();
    for (std::size_t gpu = 0; gpu < count; ++gpu) {
      if (gpus[gpu] || (own != spared.end() && own->second[gpu]) ||
          load.cost(budget, node, gpu) < least)
        continue;
      gpus.set(gpu);
      any = true;
    }
    if (gpus.none()) closed.erase(node);
  }
  return any;
}

bool Supply::close_beyond(const Placement& placement, Closures& closed) const {
  bool any = false;
  Supply beside = *this;
  Closures powered;
  std::set<BudgetId> full;
  for (const Replica& replica : placement) {
    bool fits = true;
    for (const Outlook& outlook : beside.outlooks_) {
      const std::optional<Overload> over = outlook.load.overload({&replica, 1});
      fits &= !over;
      if (!over || !full.insert(over->budget).second) continue;
      Watts dearest;
      for (const std::size_t gpu : replica.gpus)
        dearest = std::max(dearest, outlook.load.cost(over->budget, replica.node, gpu));
      any |= close_dearer(outlook.load, over->budget, dearest, powered, closed);
    }
    if (!fits) continue;
    beside.add(replica);
    for (const std::size_t gpu : replica.gpus) powered[replica.node].set(gpu);
  }
  // Where many budgets have too little for even one replica, this saves a try for each.
  const auto gpus_of = [](const Replica& replica) { return std::ssize(replica.gpus); };
  const std::int64_t fewest =
      std::max<std::int64_t>(gpus_of(std::ranges::min(placement, {}, gpus_of)), 1);
  if (std::ranges::none_of(outlooks_, &Outlook::present)) return any;  // evictions may free more
  for (const Outlook& outlook : outlooks_) {
    for (BudgetId id = 0; id < state_->grid.size(); ++id) {
      const Watts each{std::max(outlook.load.spare(id), {}).value / fewest};
      any |= close_dearer(outlook.load, id, each + Watts{1}, {}, closed);
    }
  }
  return any;
}

bool shares_a_budget(const Grid& grid, const Placement& one, const Placement& other) {
  if (!grid.any()) return false;
  std::set<BudgetId> budgets;
  for (const Replica& replica : one)
    budgets.insert(grid.budgets_on(replica.node).begin(), grid.budgets_on(replica.node).end());
  return std::ranges::any_of(other, [&](const Replica& replica) {
    return std::ranges::any_of(grid.budgets_on(replica.node),
                               [&](BudgetId id) { return budgets.contains(id); });
  });
}

bool takes_held_power(const State& state, const Hold& hold, const Placement& placement) {
  return shares_a_budget(state.grid, hold.place, placement) &&
         load_with(state, hold.place, gone_for(state, hold)).overload(placement);
}

bool lacks_power(const State& state, const Form& form, const Fit& fit, NodeId node) {
  const Grid& grid = state.grid;
  if (!grid.any() || grid.budgets_on(node).empty() || !fit.allows(node)) return false;
  const int slots = fit.gpu_slots(state.ledger.room(node));
  if (slots == 0 || fit.shape().gpu_count() == 0) return false;
  const Stock stock = state.ledger.free(node);
  const Load load(grid, Grid::planned);
  return std::ranges::any_of(grid.budgets_on(node), [&](BudgetId id) {
    Watts cheapest{unlimited};
    for (std::size_t gpu = 0; gpu < stock.gpus.size(); ++gpu) {
      const GpuPart part = fit.part_of(state.cluster().nodes[node].gpus[gpu].kind);
      if (part.any() && stock.gpus[gpu].left >= part)
        cheapest = std::min(cheapest, load.cost(id, node, gpu));
    }
    // A gang needs all its replicas here if it has nowhere else, and slices may share one GPU.
    const bool everywhere = grid.budget(id).nodes.size() == state.cluster().nodes.size();
    int replicas = std::min(form.least, fit.shape().replicas);
    if (!everywhere) replicas = std::min(replicas, slots);
    if (!fit.shape().mig.empty() || fit.shape().stacks) replicas = 1;
    const Watts spare = std::min(grid.spare(id, Grid::present), grid.spare(id, Grid::planned));
    return cheapest.any() && cheapest.value != unlimited &&
           cheapest * fit.shape().gpu_count() * replicas > spare;
  });
}

}  // namespace allot
