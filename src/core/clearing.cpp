#include "core/clearing.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <queue>
#include <ranges>
#include <set>

#include "core/placer.hpp"
#include "core/plot.hpp"

namespace allot {
namespace {

// Each victim makes the next from its queue a little dearer. Following that exactly would cost the
// square of the victims.
constexpr int most_second_thoughts = 3;

Stock first_stock(const Clearing& task, NodeId node) {
  const Ledger& ledger = task.state->ledger;
  return task.at_once ? ledger.free(node) : ledger.planned_stock(node);
}

// A quick look, by the count of GPUs alone.
bool may_serve(const Clearing& task, NodeId node) {
  const Ledger& ledger = task.state->ledger;
  if (!task.access->may_use(node)) return false;
  GpuUnits lacking = task.access->job().form->replica_floor - ledger.unseated(node);
  for (const Ledger::Seat& seat : ledger.seats(node)) {
    if (lacking.any() && !task.judge->rules_out(seat)) lacking -= seat.gpus;
  }
  return !lacking.any() &&
         std::ranges::any_of(task.variant->fits, [&](const Fit& fit) { return fit.suits(node); });
}

// One try: in one domain, with the roles in one order. It leaves the judge as it found it.
class Attempt {
 public:
  // If it fails for power, it adds to `closed`, and another try may do better.
  Attempt(const Clearing& task, int domain, Closures& closed)
      : task_(&task), form_(task.access->job().form), domain_(domain), closed_(&closed) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    for (const Spot& spot : taken_) spot.site->plot.set_taken(spot.unit, false);
  }

  // `anywhere` is where to look if the judge wants more than a place.
  std::optional<Cleared> run(std::span<const NodeId> nodes, std::span<const NodeId> anywhere,
                             const std::vector<std::size_t>& roles) {
    for (const NodeId node : nodes) {
      const auto there = closed_->find(node);
      if ((there == closed_->end() || !there->second.all()) && may_serve(*task_, node))
        site_at(node);
    }
    for (const std::size_t role : roles) {
      begin(role);
      if (!make_room()) return std::nullopt;
      if (!form_->has_roles()) break;
      seat(role);
    }
    if (!satisfy(anywhere)) return std::nullopt;
    spare();
    if (!form_->has_roles()) seat(0);
    std::ranges::stable_sort(result_.placement, {}, &Replica::role);
    if (task_->supply != nullptr && task_->state->grid.any() && !find_power()) return std::nullopt;
    list_taken();
    return std::move(result_);
  }
  bool is_worth_repeating() const { return closed_more_; }

 private:
  struct Site {
    Plot plot;
    std::size_t order = 0;
    int slots = 0;
    bool used = false;
  };
  struct Spot {
    Site* site;
    std::size_t unit;
    Harm harm;

    const Job& job() const { return *site->plot.unit(unit).job; }
  };
  struct Bid {
    Harm each;
    Site* site;
    std::size_t taken_then;
    Plot::Offer offer;

    bool operator<(const Bid& other) const {
      return std::tie(other.each, other.site->order) < std::tie(each, site->order);
    }
  };

  Site& site_at(NodeId node) {
    auto found = sites_.find(node);
    if (found != sites_.end()) return found->second;
    Plot plot(*task_->state, *task_->access, *task_->judge, node, first_stock(*task_, node));
    if (const auto there = closed_->find(node); there != closed_->end()) plot.close(there->second);
    Site& site = sites_.emplace(node, Site{std::move(plot), order_.size()}).first->second;
    order_.push_back(&site);
    if (fit_ != nullptr) recount(site);
    return site;
  }

  bool in_domain(const Site& site) const {
    return !form_->within || form_->within->of_node[site.plot.node()] == domain_;
  }

  void recount(Site& site) {
    missing_ += site.slots;
    site.slots = in_domain(site) ? site.plot.slots(*fit_) : 0;
    missing_ -= site.slots;
  }

  void begin(std::size_t role) {
    fit_ = &task_->variant->fits[role];
    missing_ = form_->least_of(role);
    bids_ = {};
    for (Site* site : order_) {
      site->slots = 0;
      recount(*site);
    }
  }

  void ask(Site& site) {
    if (missing_ <= 0 || !in_domain(site)) return;
    if (std::optional<Plot::Offer> offer = site.plot.offer(*fit_, static_cast<int>(missing_)))
      bids_.push({offer->harm.per(offer->gain), &site, taken_.size(), std::move(*offer)});
  }

  bool make_room() {
    for (Site* site : order_) ask(*site);
    for (int second_thoughts = 0; missing_ > 0;) {
      if (bids_.empty()) return false;
      const Bid bid = bids_.top();
      bids_.pop();
      if (bid.taken_then == taken_.size()) {
        accept(*bid.site, bid.offer);
        second_thoughts = 0;
      } else if (second_thoughts++ < most_second_thoughts) {
        ask(*bid.site);
      } else if (const auto offer = bid.site->plot.offer(*fit_, static_cast<int>(missing_))) {
        accept(*bid.site, *offer);
        second_thoughts = 0;
      }
    }
    return true;
  }

  void accept(Site& site, const Plot::Offer& offer) {
    result_.harm.add(offer.harm);
    result_.worst_slot = std::max(result_.worst_slot, offer.harm.per(offer.gain));
    std::vector<Site*> changed;
    for (const std::size_t unit : offer.units) take(site, unit, changed);
    std::ranges::sort(changed, {}, &Site::order);
    changed.erase(std::ranges::unique(changed).begin(), changed.end());
    for (Site* each : changed) ask(*each);
  }

  void take(Site& site, std::size_t unit, std::vector<Site*>& changed) {
    if (site.plot.taken(unit)) return;
    const Job& job = *site.plot.unit(unit).job;
    const auto take_one = [&](Site& at, std::size_t index) {
      taken_.push_back({&at, index, task_->judge->harm(at.plot.unit(index))});
      at.plot.set_taken(index, true);
      recount(at);
      changed.push_back(&at);
    };
    take_one(site, unit);
    if (!task_->judge->stops(job)) return;
    for (const Replica& replica : task_->state->ledger.planned(job.id)) {
      Site& other = site_at(replica.node);
      for (std::size_t index = 0; index < other.plot.size(); ++index) {
        if (other.plot.unit(index).job == &job && !other.plot.taken(index)) take_one(other, index);
      }
    }
  }

  std::vector<Spot> spots_by_harm(std::span<const NodeId> nodes) {
    std::vector<Spot> spots;
    for (const NodeId node : nodes) {
      Site& site = site_at(node);
      for (std::size_t unit = 0; unit < site.plot.size(); ++unit)
        spots.push_back({&site, unit, task_->judge->harm(site.plot.unit(unit))});
    }
    std::ranges::stable_sort(spots, {}, &Spot::harm);
    return spots;
  }

  bool satisfy(std::span<const NodeId> nodes) {
    Judge& judge = *task_->judge;
    if (!judge.wants_more()) return true;
    const std::vector<Spot> spots = spots_by_harm(nodes);
    std::vector<Site*> changed;
    for (const Spot& spot : spots) {
      const Unit& unit = spot.site->plot.unit(spot.unit);
      if (spot.site->plot.taken(spot.unit) || !judge.eases(*unit.job) || !judge.allows(unit))
        continue;
      result_.harm.add(judge.harm(unit));
      take(*spot.site, spot.unit, changed);
      if (!judge.wants_more()) return true;
    }
    return false;
  }

  // Gives the units back if they are not needed, and says whether it did.
  bool give_back(std::span<const Spot> spots) {
    bool needed = false;
    for (const Spot& spot : spots) {
      needed |= form_->has_roles() && !spot.site->plot.could_stay(spot.unit);
      spot.site->plot.set_taken(spot.unit, false);
      recount(*spot.site);
    }
    needed |= (!form_->has_roles() && missing_ > 0) || task_->judge->wants_more();
    if (needed) take_again(spots);
    return !needed;
  }

  void take_again(std::span<const Spot> spots) {
    for (const Spot& spot : spots) {
      spot.site->plot.set_taken(spot.unit, true);
      recount(*spot.site);
    }
  }

  // Job by job, the most harmed first.
  void spare() {
    std::map<JobId, std::vector<Spot>> by_job;
    for (const Spot& spot : taken_) by_job[spot.job().id].push_back(spot);
    std::vector<std::pair<Harm, const std::vector<Spot>*>> victims;
    for (const auto& [job, spots] : by_job) {
      victims.emplace_back(Harm{}, &spots);
      for (const Spot& spot : spots) victims.back().first.add(spot.harm);
    }
    std::ranges::stable_sort(victims, std::greater{}, [](const auto& one) { return one.first; });
    for (const auto& [harm, spots] : victims) {
      const Job& job = spots->front().job();
      if (give_back(*spots) || spots->size() == 1) continue;
      if (task_->judge->stops(job) && !job.form->elastic()) continue;
      for (const Spot& spot : *spots) give_back({&spot, 1});
      if (task_->judge->stops(job)) take_again(*spots);
    }
  }

  void lift(Supply& supply, std::span<const Spot> spots, int sign) const {
    const Ledger& ledger = task_->state->ledger;
    for (const Spot& spot : spots) {
      for (const Ledger::Seat& seat : spot.site->plot.seats_in(spot.unit))
        supply.lift(seat.job, ledger.planned(seat.job)[seat.replica], sign);
    }
  }

  // Takes what draws on the budget, the least harmed first, until that has enough.
  bool relieve(Supply& supply, BudgetId budget) {
    Judge& judge = *task_->judge;
    std::vector<NodeId> nodes;
    const auto may_go = [&](const Ledger::Seat& seat) { return !judge.rules_out(seat); };
    for (const NodeId node : task_->state->grid.budget(budget).nodes) {
      if (std::ranges::any_of(task_->state->ledger.seats(node), may_go)) nodes.push_back(node);
    }
    const std::vector<Spot> spots = spots_by_harm(nodes);
    std::vector<Site*> changed;
    for (const Spot& spot : spots) {
      const Unit& unit = spot.site->plot.unit(spot.unit);
      if (spot.site->plot.taken(spot.unit) || !unit.gpus.any() || !judge.allows(unit)) continue;
      const std::size_t before = taken_.size();
      take(*spot.site, spot.unit, changed);
      lift(supply, std::span(taken_).subspan(before), +1);
      const std::optional<Overload> over = supply.overload(result_.placement);
      if (!over || over->budget != budget) return true;
    }
    return false;
  }

  // Of what was taken for power alone, spares each job that is not needed, the most harmed first.
  void spare_for_power(Supply& supply, std::span<const Spot> all) {
    std::set<JobId> judged;
    for (const Spot& last : all | std::views::reverse) {
      if (!judged.insert(last.job().id).second) continue;
      std::vector<Spot> spots;
      std::ranges::copy_if(all, std::back_inserter(spots),
                           [&](const Spot& spot) { return &spot.job() == &last.job(); });
      for (const Spot& spot : spots) spot.site->plot.set_taken(spot.unit, false);
      lift(supply, spots, -1);
      if (!supply.overload(result_.placement) && !task_->judge->wants_more()) continue;
      take_again(spots);
      lift(supply, spots, +1);
      for (const Spot& spot : spots) result_.harm.add(spot.harm);
    }
  }

  // Once the job is seated: takes more, on any node, while it would overload a budget.
  bool find_power() {
    Supply supply = *task_->supply;
    std::erase_if(taken_, [](const Spot& spot) { return !spot.site->plot.taken(spot.unit); });
    lift(supply, taken_, +1);
    const std::size_t for_the_place = taken_.size();
    while (const std::optional<Overload> over = supply.overload(result_.placement)) {
      if (relieve(supply, over->budget)) continue;
      closed_more_ = supply.close_beyond(result_.placement, *closed_);
      return false;
    }
    spare_for_power(supply, std::span(taken_).subspan(for_the_place));
    // A victim that leaves unlent quota idle may have barred the job.
    return !task_->judge->wants_more();
  }

  void keep_to_cool_slots(std::vector<Site*>& sites, int wanted) const {
    for (const Site* site : sites) wanted -= site->plot.cool_slots(*fit_);
    if (wanted > 0) return;
    for (Site* site : sites) site->slots = site->plot.cool_slots(*fit_);
    std::erase_if(sites, [](const Site* site) { return site->slots == 0; });
  }

  // On nodes that the job has already, else on the fullest.
  void seat(std::size_t role) {
    std::vector<Site*> sites = order_;
    std::erase_if(sites, [](const Site* site) { return site->slots == 0; });
    if (!task_->state->throttled.empty()) keep_to_cool_slots(sites, form_->least_of(role));
    std::ranges::stable_sort(sites, {}, [&](const Site* site) {
      return std::pair(!site->used, task_->state->ledger.unseated(site->plot.node()));
    });
    std::vector<Lot> lots;
    lots.reserve(sites.size());
    for (const Site* site : sites) lots.push_back({site->plot.node(), site->slots});
    const std::size_t first = result_.placement.size();
    for (const Lot& lot : spread(lots, form_->least_of(role), levels_of(*form_))) {
      Site& site = sites_.at(lot.id);
      site.plot.seat(*fit_, lot.slots, result_.placement);
      site.used = true;
    }
    for (std::size_t index = first; index < result_.placement.size(); ++index)
      result_.placement[index].role = role;
  }

  void list_taken() {
    for (const Spot& spot : taken_) {
      if (!spot.site->plot.taken(spot.unit)) continue;
      for (const Ledger::Seat& seat : spot.site->plot.seats_in(spot.unit))
        result_.taken[seat.job].push_back(seat.replica);
    }
  }

  const Clearing* task_;
  const Form* form_;
  int domain_;
  Closures* closed_;
  bool closed_more_ = false;
  std::unordered_map<NodeId, Site> sites_;
  std::vector<Site*> order_;
  std::vector<Spot> taken_;
  std::priority_queue<Bid> bids_;
  const Fit* fit_ = nullptr;  // of the role at hand
  std::int64_t missing_ = 0;  // slots for it
  Cleared result_;
};

// Closes the nodes under each budget that could not power one replica of whole GPUs, even if all
// went that may. Where many are so, this saves a try for each.
void close_hopeless(const Clearing& task, Closures& closed) {
  const State& state = *task.state;
  const Form& form = *task.access->job().form;
  if (form.has_roles() || form.needs.roles[0].gpus < one_gpu) return;
  for (BudgetId id = 0; id < state.grid.size(); ++id) {
    const std::vector<NodeId>& nodes = state.grid.budget(id).nodes;
    Watts most = state.grid.spare(id, Grid::planned);
    Watts least{unlimited / one_gpu.value};
    for (const NodeId node : nodes) {
      for (std::size_t gpu = 0; gpu < state.cluster().nodes[node].gpus.size(); ++gpu)
        least = std::min(least, state.grid.limit(node, gpu));
      for (const Ledger::Seat& seat : state.ledger.seats(node)) {
        if (task.judge->rules_out(seat) && seat.job != task.access->job().id) continue;
        for (const std::size_t gpu : state.ledger.planned(seat.job)[seat.replica].gpus)
          most += state.grid.weight(id, node, gpu, Grid::planned);
      }
    }
    if (most.value / form.needs.roles[0].gpu_count() >= least.value) continue;
    state.grid.pinch();
    for (const NodeId node : nodes) closed[node].set();
  }
}

// The largest replicas go first. If that fails, each other role is tried as the first.
std::optional<Cleared> solve_in(const Clearing& task, int domain, std::span<const NodeId> nodes,
                                std::span<const NodeId> anywhere) {
  const std::vector<Fit>& fits = task.variant->fits;
  std::vector<std::size_t> roles(fits.size());
  std::iota(roles.begin(), roles.end(), 0);
  std::ranges::stable_sort(roles, std::greater{}, [&](std::size_t role) {
    return std::pair(fits[role].demand(), fits[role].shape().host);
  });
  for (std::size_t first = 0; first < roles.size(); ++first) {
    std::vector<std::size_t> order = roles;
    const auto leader = order.begin() + static_cast<std::ptrdiff_t>(first);
    std::rotate(order.begin(), leader, leader + 1);
    Closures closed = task.closed != nullptr ? *task.closed : Closures{};
    if (task.supply != nullptr && !task.at_once && !task.access->job().form->within)
      close_hopeless(task, closed);
    for (bool again = true; again;) {
      Attempt attempt(task, domain, closed);
      if (std::optional<Cleared> found = attempt.run(nodes, anywhere, order)) return found;
      again = attempt.is_worth_repeating();
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Cleared> Clearing::solve(std::span<const NodeId> nodes) const {
  const Form& form = *access->job().form;
  if (!form.within) return solve_in(*this, 0, nodes, nodes);
  std::map<int, std::vector<NodeId>> by_domain;
  std::vector<int> domains;
  for (const NodeId node : nodes) {
    const int domain = form.within->of_node[node];
    if (domain < 0) continue;
    if (by_domain[domain].empty()) domains.push_back(domain);
    by_domain[domain].push_back(node);
  }
  std::optional<Cleared> best;
  for (const int domain : domains) {
    std::optional<Cleared> found = solve_in(*this, domain, by_domain[domain], nodes);
    if (found && found->taken.empty()) return found;
    if (found && (!best || found->harm < best->harm)) best = std::move(found);
  }
  return best;
}

bool Clearing::is_promising(NodeId node) const {
  if (!may_serve(*this, node)) return false;
  Plot plot(*state, *access, *judge, node, first_stock(*this, node));
  return std::ranges::any_of(variant->fits, [&](const Fit& fit) {
    return plot.slots(fit) > 0 || plot.offer(fit, 1).has_value();
  });
}

void NodeList::add(NodeId node) {
  if (listed_[node]) return;
  const int domain = form_->within ? form_->within->of_node[node] : -1;
  const std::span<const NodeId> together =
      domain < 0 ? std::span<const NodeId>(&node, 1)
                 : std::span(form_->within->members[static_cast<std::size_t>(domain)]);
  for (const NodeId each : together) {
    listed_[each] = true;
    nodes_.push_back(each);
  }
}

std::size_t first_look(const Cluster& cluster, const Form& form) {
  constexpr std::size_t fewest = 16;
  if (cluster.nodes.size() <= small_cluster) return small_cluster + 1;
  return fewest + 2 * static_cast<std::size_t>(form.least);
}

}  // namespace allot
