#include "core/starter.hpp"

#include <algorithm>
#include <set>

#include "core/clearing.hpp"
#include "core/sizing/pledges.hpp"

namespace allot {
namespace {

// How many more replicas the queues let the job have on this model: none, or from `least` up.
int most_allowed(const State& state, const Job& job, const Variant& variant, int least, int most) {
  const auto allowed = [&](int replicas) {
    const Charge charge = state.charge_of(*job.form, variant, replicas);
    return !barrier(state, job, charge) && leaves_pledged_room(state, job, charge);
  };
  if (allowed(most)) return most;
  if (least == most || !allowed(least)) return 0;
  while (most - least > 1) {
    const int middle = (least + most) / 2;
    (allowed(middle) ? least : most) = middle;
  }
  return least;
}

std::optional<Placement> place_roles(const State& state, const Access& access,
                                     const Variant& variant, const Supply* supply,
                                     const Closures* closed) {
  const Form& form = *access.job().form;
  const std::size_t look = form.within || state.is_constrained()
                               ? state.cluster().nodes.size()
                               : first_look(state.cluster(), form) + state.holds.by_node.size();
  NodeList list(state.cluster(), form);
  for (const Fit& fit : variant.fits) {
    for (const NodeId node : state.ledger.nodes_with_room(fit, look)) list.add(node);
  }
  NobodyGoes nobody_goes;
  std::optional<Cleared> found =
      Clearing{&state, &access, &nobody_goes, &variant, true, supply, closed}.solve(list.nodes());
  return found ? std::optional(std::move(found->placement)) : std::nullopt;
}

std::optional<Placement> place_roles(const State& state, const Access& access,
                                     std::vector<Order::Model> models, const Supply& supply,
                                     const Closures& closed) {
  const std::vector<Shape>& roles = access.job().form->needs.roles;
  const std::vector<FilterId>& preferred =
      std::ranges::max_element(roles, {}, &Shape::gpu_count)->preferred_kinds;
  std::ranges::stable_sort(models, {}, [&](const Order::Model& model) {
    const auto names = [&](FilterId id) {
      const std::optional<KindId>& kind = model.variant->kind;
      return kind && state.cluster().filters[id].allowed[*kind];
    };
    return std::pair(std::ranges::find_if(preferred, names), !model.favoured);
  });
  for (const Order::Model& model : models) {
    if (std::optional<Placement> placement =
            place_roles(state, access, *model.variant, &supply, &closed))
      return placement;
  }
  return std::nullopt;
}

// A queue's jobs use what is reserved for it first, since nobody else can.
std::optional<Placement> place_on_reserved(const State& state, Placer& placer, const Job& job,
                                           const Order& order) {
  for (const Reserved& reserved : state.reservations) {
    if (state.now < reserved.reservation.from || !state.tree().contains(reserved.queue, job.queue))
      continue;
    Order there{order.form, order.models, order.least, {}, true};
    for (const auto& [node, gpus] : reserved.gpus) {
      const auto narrowed = order.narrowed.find(node);
      Stock stock = narrowed == order.narrowed.end() ? state.ledger.free(node) : narrowed->second;
      stock.restrict_to(state.ledger.open(node), ~gpus);
      there.narrowed.emplace(node, std::move(stock));
    }
    std::optional<Placement> placement = placer.place(state.ledger, there);
    if (placement && std::ssize(*placement) == order.form->most) return placement;
  }
  return std::nullopt;
}

std::optional<Placement> place_preferred(const State& state, Placer& placer, const Access& access,
                                         const Order& order) {
  if (std::optional<Placement> placement = place_on_reserved(state, placer, access.job(), order))
    return placement;
  for (const FilterId preferred : order.form->needs.roles[0].preferred_nodes) {
    Order there = order;
    there.among = &state.cluster().filters[preferred];
    std::optional<Placement> placement = placer.place(state.ledger, there);
    if (placement && std::ssize(*placement) == order.form->most) return placement;
  }
  return placer.place(state.ledger, order);
}

Order without(const State& state, Order order, const Closures& closed) {
  for (const auto& [node, gpus] : closed) {
    auto stock = order.narrowed.find(node);
    if (stock == order.narrowed.end()) {
      if (order.form->fits[0].slots(state.ledger.room(node)) == 0) continue;
      stock = order.narrowed.emplace(node, state.ledger.free(node)).first;
    }
    for (std::size_t gpu = 0; gpu < stock->second.gpus.size(); ++gpu) {
      if (gpus[gpu]) stock->second.gpus[gpu] = {};
    }
  }
  return order;
}

// The place that `search` finds for an order, within the budgets and off the closed GPUs.
template <class Search>
std::optional<Placement> powered(const State& state, const Supply& supply, const Order& order,
                                 Closures closed, Search search) {
  while (true) {
    std::optional<Placement> found =
        closed.empty() ? search(order) : search(without(state, order, closed));
    if (!found || !supply.overload(*found)) return found;
    if (!supply.close_beyond(*found, closed)) return std::nullopt;
  }
}

// Of the largest places that `search` finds, one that can do without none of its throttled GPUs.
template <class Search>
std::optional<Placement> coolest(const State& state, int most, Search search) {
  if (state.throttled.empty()) return search(Closures{});
  std::optional<Placement> cool = search(state.throttled);
  if (cool && std::ssize(*cool) == most) return cool;
  std::optional<Placement> best = search(Closures{});
  if (!best || (cool && cool->size() >= best->size())) return cool;

  Closures closed = state.throttled;
  std::set<std::pair<NodeId, std::size_t>> used;
  for (const Replica& replica : *best) {
    const auto hot = closed.find(replica.node);
    for (const std::size_t gpu : replica.gpus) {
      if (hot == closed.end() || !hot->second[gpu]) continue;
      hot->second.reset(gpu);
      used.emplace(replica.node, gpu);
    }
  }
  const std::size_t size = best->size();
  for (const auto& [node, gpu] : used) {
    closed[node].set(gpu);
    std::optional<Placement> cooler = search(closed);
    if (cooler && cooler->size() == size) {
      best = std::move(cooler);
    } else {
      closed[node].reset(gpu);
    }
  }
  return best;
}

std::optional<Placement> place(const State& state, Placer& placer, const Access& access,
                               const Supply& supply, const Order& order) {
  return coolest(state, order.form->most, [&](const Closures& closed) {
    if (!order.form->has_roles()) {
      return powered(state, supply, order, closed, [&](const Order& narrower) {
        return place_preferred(state, placer, access, narrower);
      });
    }
    std::optional<Placement> placement = place_roles(state, access, order.models, supply, closed);
    const bool fits = placement && leaves_pledges(state, access.job(), *placement, access.ends());
    return fits ? placement : std::nullopt;
  });
}

// A quick look for a job of whole GPUs, which is where most tries end once the budgets are full.
bool may_be_powered(const State& state, const Form& form) {
  const Grid& grid = state.grid;
  const Fit& fit = form.fits[0];
  if (!grid.any() || form.has_roles() || fit.shape().gpus < one_gpu) return true;
  const auto has_power = [&](NodeId node) {
    if (!fit.allows(node)) return false;
    Watts least{unlimited};
    for (std::size_t gpu = 0; gpu < state.cluster().nodes[node].gpus.size(); ++gpu)
      least = std::min(least, grid.limit(node, gpu));
    return std::ranges::all_of(grid.budgets_on(node), [&](BudgetId id) {
      return least * fit.shape().gpu_count() <= grid.spare(id, Grid::present);
    });
  };
  for (const Ledger::Tier& tier : state.ledger.tiers_for(fit)) {
    for (const Ledger::Listing& listed : tier) {
      if (std::ranges::any_of(state.ledger.groups()[listed.group].nodes, has_power)) return true;
    }
  }
  grid.pinch();
  return false;
}

// A job that has a claim gives that up if it starts elsewhere.
Supply supply_for_start(const State& state, const Access& access) {
  Supply supply(state, access, true);
  supply.lift(access.job().id);
  return supply;
}

const Variant* variant_of(const State& state, const Form& form, const Replica& replica) {
  const auto found = std::ranges::find_if(form.variants, [&](const Variant& variant) {
    return replica.gpus.empty() ||
           variant.fits[0]
               .part_of(state.cluster().nodes[replica.node].gpus[replica.gpus[0]].kind)
               .any();
  });
  return found == form.variants.end() ? nullptr : &*found;
}

// Narrows the stocks for a job that adds to its replicas.
void keep_off_own(const State& state, const Job& job, std::map<NodeId, Stock>& narrowed) {
  const Ledger& ledger = state.ledger;
  const auto stock_of = [&](NodeId node) -> Stock& {
    return narrowed.try_emplace(node, ledger.free(node)).first->second;
  };
  std::map<NodeId, Stock> once_started;  // what is free now still includes a claim
  for (const Replica& replica : ledger.planned(job.id)) {
    if (job.stage == Stage::claiming) {
      once_started.try_emplace(replica.node, ledger.present_stock(replica.node))
          .first->second.take(state.cluster(), replica);
    }
    // Replicas never share a GPU.
    if (!replica.slice && replica.gpus.size() == 1 &&
        ledger.planned_stock(replica.node).gpus[replica.gpus[0]].left.any()) {
      stock_of(replica.node).gpus[replica.gpus[0]] = {};
    }
  }
  for (const auto& [node, stock] : once_started) stock_of(node).meet(stock);
}

}  // namespace

StartAttempt find_start(const State& state, Placer& placer, const Job& job) {
  const Form& form = *job.form;
  StartAttempt attempt;
  Order order{&form, {}, form.least};
  for (const Variant& variant : form.variants) {
    const int most = most_allowed(state, job, variant, form.least, form.most);
    attempt.barred |= most == 0;
    if (most == 0) continue;
    const Charge charge = state.charge_of(form, variant, form.least);
    const Usage after = state.shares.use(job.queue).with(charge);
    order.models.push_back(
        {&variant, most, state.tree().within_named_quota(job.queue, after, charge.model)});
  }
  if (order.models.empty()) return attempt;
  if (!may_be_powered(state, form)) return {.barred = attempt.barred, .hindered = true};

  const Access polite(state, job, Access::Manner::polite);
  order.narrowed = polite.narrowed();
  attempt.placement = place(state, placer, polite, supply_for_start(state, polite), order);
  if ((order.narrowed.empty() && !state.grid.pinched()) ||
      (attempt.placement && std::ssize(*attempt.placement) == form.most))
    return attempt;
  if (job.preemptible || job.time_limit) {
    const Access passing(state, job, Access::Manner::passing);
    order.narrowed = passing.narrowed();
    std::optional<Placement> larger =
        place(state, placer, passing, supply_for_start(state, passing), order);
    if (larger && (!attempt.placement || larger->size() > attempt.placement->size()))
      attempt.placement = std::move(larger);
  }
  attempt.hindered = !attempt.placement && (!order.narrowed.empty() || state.grid.pinched());
  return attempt;
}

std::optional<Placement> find_place(const State& state, Placer& placer, const Access& access,
                                    const Supply& supply, std::map<NodeId, Stock> stocks,
                                    const Placement& has,
                                    const std::function<bool(const Charge&)>& allows) {
  const Form& form = *access.job().form;
  const int more = form.least - static_cast<int>(has.size());
  const Variant* own = has.empty() ? nullptr : variant_of(state, form, has[0]);
  Order order{&form, {}, more};
  for (const Variant& variant : form.variants) {
    if ((has.empty() || &variant == own) && allows(state.charge_of(form, variant, form.least)))
      order.models.push_back({&variant, more});
  }
  if (order.models.empty()) return std::nullopt;
  for (const Replica& replica : has) {
    if (replica.slice || replica.gpus.size() != 1) continue;
    // Replicas never share a GPU.
    stocks.try_emplace(replica.node, state.ledger.free(replica.node))
        .first->second.gpus[replica.gpus[0]] = {};
  }
  for (auto& [node, stock] : stocks) access.narrow(node, stock);
  stocks.merge(access.narrowed());
  order.narrowed = std::move(stocks);
  if (form.within && !has.empty()) order.domain = form.within->of_node[has[0].node];
  return place(state, placer, access, supply, order);
}

Placement find_growth(const State& state, Placer& placer, const Job& job) {
  const Form& form = *job.form;
  const Placement& has = state.ledger.planned(job.id);
  const Variant* variant = variant_of(state, form, has[0]);
  if (variant == nullptr) return {};
  // The queues judge a claim together with what is added to it.
  const int size = static_cast<int>(has.size());
  const int counted = job.stage == Stage::claiming ? size : 0;
  const int most =
      most_allowed(state, job, *variant, counted + 1, counted + form.most - size) - counted;
  if (most <= 0) return {};
  const Access access(state, job, Access::Manner::polite);
  Order order{&form, {{variant, most}}, 1, access.narrowed()};
  if (form.within) order.domain = form.within->of_node[has[0].node];
  keep_off_own(state, job, order.narrowed);
  Supply supply(state, access, true);
  if (job.stage == Stage::claiming) supply.add_at_once(has);
  const auto search = [&](const Closures& closed) {
    return powered(state, supply, order, closed,
                   [&](const Order& narrower) { return placer.place(state.ledger, narrower); });
  };
  return coolest(state, most, search).value_or(Placement{});
}

bool fits(const State& state, const Job& job, const Variant& variant) {
  const Form& form = *job.form;
  if (form.has_roles())
    return place_roles(state, Access(state, job, Access::Manner::heedless), variant, nullptr,
                       nullptr)
        .has_value();
  const Fit& fit = variant.fits[0];
  std::map<int, int> slots;  // by domain
  for (const Ledger::Tier& tier : state.ledger.tiers_for(fit)) {
    for (const Ledger::Listing& listed : tier) {
      const Ledger::Group& group = state.ledger.groups()[listed.group];
      const int each = fit.slots(group.room);
      if (each == 0) continue;
      for (const NodeId node : group.nodes) {
        const int domain = form.within ? form.within->of_node[node] : 0;
        if (domain < 0 || !fit.allows(node)) continue;
        slots[domain] += each;
        if (slots[domain] >= form.least) return true;
      }
    }
  }
  return false;
}

}  // namespace allot
