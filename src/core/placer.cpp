#include "core/placer.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace allot {
namespace {

bool may_use(const Order& order, const Fit& fit, NodeId node) {
  if (!fit.allows(node) || (order.among && !order.among->allowed[node])) return false;
  if (!order.form->within) return true;
  const int domain = order.form->within->of_node[node];
  return domain >= 0 && domain == order.domain.value_or(domain);
}

// A quick count that leaves out labels and models. In a full cluster most orders end here.
bool may_fit(const Ledger& ledger, const Order& order) {
  const Fit& fit = order.form->fits[0];
  std::int64_t missing = order.least;
  for (const auto& [node, stock] : order.narrowed)
    missing += fit.slots(ledger.room(node)) - fit.slots(node, stock);
  for (const Ledger::Tier& tier : ledger.tiers_for(fit) | std::views::reverse) {
    for (const Ledger::Listing& listed : tier) {
      if (!listed.may_take(fit)) continue;
      const Ledger::Group& group = ledger.groups()[listed.group];
      missing -= fit.slots(group.room) * std::ssize(group.nodes);
      if (missing <= 0) return true;
    }
  }
  return missing <= 0;
}

template <class Bid>
std::vector<std::int64_t> slots_by_domain(const std::vector<Bid>& bids,
                                          const std::vector<int>& domains) {
  std::vector<std::int64_t> slots;
  for (const Bid& bid : bids) {
    if (domains[bid.node] < 0) continue;
    const auto domain = static_cast<std::size_t>(domains[bid.node]);
    slots.resize(std::max(slots.size(), domain + 1));
    slots[domain] += bid.choice.slots;
  }
  return slots;
}

// The most replicas that the bids take, in one domain if they must share one.
template <class Bid>
std::int64_t capacity_of(const std::vector<Bid>& bids, const Form& form) {
  if (form.within && !bids.empty())
    return std::ranges::max(slots_by_domain(bids, form.within->of_node));
  std::int64_t slots = 0;
  for (const Bid& bid : bids) slots += bid.choice.slots;
  return slots;
}

// In a busy cluster most domains have some room and none has enough. This saves sorting them all.
template <class Bid>
void drop_small_domains(std::vector<Bid>& bids, const std::vector<int>& domains, int least) {
  const std::vector<std::int64_t> slots = slots_by_domain(bids, domains);
  std::erase_if(bids, [&](const Bid& bid) {
    return slots[static_cast<std::size_t>(domains[bid.node])] < least;
  });
}

// With room on very many nodes, it is enough to compare a few of the narrowest domains that take
// the whole gang: the fullest, which keep others free, and the emptiest, which need the fewest
// nodes.
template <class Bid>
void keep_likely_domains(std::vector<Bid>& bids, const Form& form, int wanted) {
  constexpr std::size_t many_nodes = 256;
  constexpr std::ptrdiff_t kept_of_each = 4;
  if (bids.size() <= many_nodes || (form.within && !form.preferred.empty())) return;
  const std::vector<int>& domains =
      form.within ? form.within->of_node
                  : form.fits[0].cluster().partitions[form.preferred.back()].domains;
  const std::vector<std::int64_t> slots = slots_by_domain(bids, domains);
  std::vector<std::pair<std::int64_t, int>> enough;
  for (std::size_t domain = 0; domain < slots.size(); ++domain) {
    if (slots[domain] >= wanted) enough.emplace_back(slots[domain], domain);
  }
  if (std::ssize(enough) <= 2 * kept_of_each) return;
  std::ranges::sort(enough);
  enough.erase(enough.begin() + kept_of_each, enough.end() - kept_of_each);
  std::erase_if(bids, [&](const Bid& bid) {
    return std::ranges::count(enough, domains[bid.node], &std::pair<std::int64_t, int>::second) ==
           0;
  });
}

}  // namespace

Levels levels_of(const Form& form) {
  const std::size_t first = form.within ? 1 : 0;
  return {first + form.preferred.size(), [&form, first](std::size_t level, NodeId node) {
            if (level < first) return form.within->of_node[node];
            return form.fits[0].cluster().partitions[form.preferred[level - first]].domains[node];
          }};
}

template <class T, class Work>
const T& Placer::recall(std::vector<Known<T>>& known, std::size_t group, Work work_out) const {
  if (group >= known.size()) known.resize(ledger_->groups().size());
  const std::uint64_t serial = ledger_->groups()[group].serial;
  if (known[group].serial != serial || known[group].lesson != lesson_)
    known[group] = {serial, lesson_, work_out()};
  return known[group].value;
}

// Visits each group that has room for a replica, with its best way to take one.
template <class Visit>
void Placer::for_each_group(const Fit& fit, Choices& known, Visit visit) {
  for (const Ledger::Tier& tier : ledger_->tiers_for(fit)) {
    for (const Ledger::Listing& listed : tier) {
      if (!listed.may_take(fit)) continue;
      const std::size_t index = listed.group;
      const Ledger::Group& group = ledger_->groups()[index];
      const Choice& choice = recall(known, index, [&] {
        const int slots = fit.slots(group.room);
        if (slots == 0) return Choice{};
        const double cost = recall(costs_, index, [&] { return policy_->cost(group.room); });
        return Choice{slots, seater_.best_option(group.room, cost, fit, slots)};
      });
      if (choice.slots > 0) visit(group, choice);
    }
  }
}

std::optional<Placement> Placer::place(const Ledger& ledger, const Order& order) {
  if (!may_fit(ledger, order)) return std::nullopt;
  ledger_ = &ledger;
  if (policy_->adapt(ledger)) ++lesson_;
  constexpr std::size_t most_choices_remembered = 1'000'000;
  if (choices_.size() * ledger.groups().size() > most_choices_remembered) choices_.clear();
  std::optional<Found> found;
  for (const FilterId preferred : order.form->needs.roles[0].preferred_kinds) {
    if (!found) found = place_on(order, false, &ledger.cluster().filters[preferred]);
  }
  const auto favoured = std::ranges::count(order.models, true, &Order::Model::favoured);
  if (!found && favoured > 0 && favoured < std::ssize(order.models))
    found = place_on(order, true, nullptr);
  if (!found) found = place_on(order, false, nullptr);
  if (!found) return std::nullopt;
  return std::move(found->placement);
}

std::optional<Placer::Found> Placer::place_on(const Order& order, bool only_favoured,
                                              const Filter* kinds) {
  const Form& form = *order.form;
  // Usually any model will do for a lone replica, and then one pass over the groups serves all.
  if (form.most == 1 && !only_favoured && !kinds && order.models.size() == form.variants.size())
    return place_one(order, form.fits[0], choices_[form.fits.data()]);
  const auto merit = [](const Found& found) {
    return std::tuple(-std::ssize(found.placement), found.nodes, found.strain, found.rank);
  };
  std::optional<Found> best;
  for (const Order::Model& model : order.models) {
    if (only_favoured && !model.favoured) continue;
    const Fit& whole = model.variant->fits[0];
    const std::optional<Fit> narrowed = kinds ? std::optional(whole.only(*kinds)) : std::nullopt;
    Choices unknown;
    const Fit& fit = narrowed ? *narrowed : whole;
    Choices& known = narrowed ? unknown : choices_[&whole];
    std::optional<Found> found =
        form.most == 1 ? place_one(order, fit, known) : place_gang(order, fit, model.most, known);
    if (found && (!best || merit(*found) < merit(*best))) best = std::move(found);
  }
  return best;
}

std::optional<Placer::Found> Placer::place_one(const Order& order, const Fit& fit, Choices& known) {
  std::optional<Bid> best;
  for (const Bid& bid : narrowed_bids(order, fit)) {
    if (!best || bid.order() < best->order()) best = bid;
  }
  const auto visit = [&](const Ledger::Group& group, const Choice& choice) {
    // Few groups would win even with node 0, and only those have their nodes looked at.
    Bid bid{choice};
    if (best && best->order() < bid.order()) return;
    const auto node = std::ranges::find_if(group.nodes, [&](NodeId id) {
      return may_use(order, fit, id) && !order.narrowed.contains(id);
    });
    if (node == group.nodes.end()) return;
    bid.node = *node;
    if (!best || bid.order() < best->order()) best = bid;
  };
  if (!order.only_narrowed) for_each_group(fit, known, visit);
  if (!best) return std::nullopt;
  Found found{1, best->choice.option.strain, best->choice.option.rank};
  Stock stock = stock_for(order, best->node);
  seater_.seat(fit, best->node, 1, stock, found.placement);
  return found;
}

std::optional<Placer::Found> Placer::place_gang(const Order& order, const Fit& fit, int most,
                                                Choices& known) {
  std::vector<Bid> bids = bids_for(order, fit, most, known);
  const std::int64_t asked = std::min(most, order.form->most);
  const auto wanted = static_cast<int>(std::min(asked, capacity_of(bids, *order.form)));
  if (wanted < order.least) return std::nullopt;
  std::ranges::sort(bids, {}, &Bid::order);
  std::vector<Lot> lots;
  lots.reserve(bids.size());
  for (const Bid& bid : bids) lots.push_back({bid.node, std::min(bid.choice.slots, most)});
  Found found;
  for (const Lot& lot : spread(lots, wanted, levels_of(*order.form))) {
    Stock stock = stock_for(order, lot.id);
    found.rank.score += seater_.seat(fit, lot.id, lot.slots, stock, found.placement);
    ++found.nodes;
  }
  return found;
}

std::vector<Placer::Bid> Placer::narrowed_bids(const Order& order, const Fit& fit) {
  std::vector<Bid> bids;
  for (const auto& [node, stock] : order.narrowed) {
    const int slots = may_use(order, fit, node) ? fit.slots(node, stock) : 0;
    if (slots == 0) continue;
    const Room room = room_of(ledger_->cluster(), node, stock);
    bids.push_back({{slots, seater_.best_option(room, policy_->cost(room), fit, slots)}, node});
  }
  return bids;
}

// The nodes that have room for some of a gang.
std::vector<Placer::Bid> Placer::bids_for(const Order& order, const Fit& fit, int most,
                                          Choices& known) {
  std::vector<Bid> bids = narrowed_bids(order, fit);
  // A group's nodes are alike unless their labels matter, and then any may be needed.
  const bool alike = !order.form->within && order.form->preferred.empty();
  const auto visit = [&](const Ledger::Group& group, const Choice& choice) {
    int slots = 0;
    for (const NodeId node : group.nodes) {
      if (alike && slots >= most) return;
      if (!may_use(order, fit, node) || order.narrowed.contains(node)) continue;
      bids.push_back({choice, node});
      slots += alike ? choice.slots : 0;
    }
  };
  if (!order.only_narrowed) for_each_group(fit, known, visit);
  if (!alike) keep_likely_domains(bids, *order.form, most);
  if (order.form->within) drop_small_domains(bids, order.form->within->of_node, order.least);
  return bids;
}

Stock Placer::stock_for(const Order& order, NodeId node) const {
  const auto narrowed = order.narrowed.find(node);
  return narrowed == order.narrowed.end() ? ledger_->free(node) : narrowed->second;
}

}  // namespace allot
