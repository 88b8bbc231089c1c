#include "core/spread.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <unordered_map>

namespace allot {
namespace {

struct Choice {
  std::vector<Lot> lots;
  std::vector<int> domains;  // how many it touches at each level from the present one, then lots

  void join(const Choice& inner) {
    lots.insert(lots.end(), inner.lots.begin(), inner.lots.end());
    domains.resize(inner.domains.size() + 1);
    ++domains[0];
    for (std::size_t level = 0; level < inner.domains.size(); ++level)
      domains[level + 1] += inner.domains[level];
  }
};

struct Domain {
  std::vector<Lot> lots;
  int slots = 0;
};

// The largest lots, until one of the rest can take all that remains.
Choice fewest_lots(const std::vector<Lot>& lots, int wanted) {
  std::vector<const Lot*> rest;
  rest.reserve(lots.size());
  for (const Lot& lot : lots) rest.push_back(&lot);
  std::ranges::stable_sort(rest, std::greater{}, &Lot::slots);
  Choice choice;
  auto next = rest.begin();
  for (; (*next)->slots < wanted; ++next) {
    choice.lots.push_back(**next);
    wanted -= (*next)->slots;
  }
  const auto enough = [&](const Lot* lot) { return lot->slots >= wanted; };
  choice.lots.push_back(
      {(*std::min_element(next, std::find_if_not(next, rest.end(), enough)))->id, wanted});
  choice.domains = {static_cast<int>(choice.lots.size())};
  return choice;
}

// The largest first.
std::vector<Domain> domains_at(const std::vector<Lot>& lots, const Levels& levels,
                               std::size_t level) {
  std::vector<Domain> domains;
  std::unordered_map<int, std::size_t> places;
  for (const Lot& lot : lots) {
    const int id = levels.domain(level, lot.id);
    const std::size_t place =
        id < 0 ? domains.size() : places.try_emplace(id, domains.size()).first->second;
    if (place == domains.size()) domains.emplace_back();
    domains[place].lots.push_back(lot);
    domains[place].slots += lot.slots;
  }
  std::ranges::stable_sort(domains, std::greater{}, &Domain::slots);
  return domains;
}

Choice choose(const std::vector<Lot>& lots, int wanted, const Levels& levels, std::size_t level) {
  if (level == levels.count) return fewest_lots(lots, wanted);
  const std::vector<Domain> domains = domains_at(lots, levels, level);
  const int all_wanted = wanted;
  Choice choice;
  std::vector<Lot> pooled;
  auto next = domains.begin();
  for (; next->slots < wanted; ++next) {
    choice.join(choose(next->lots, next->slots, levels, level + 1));
    pooled.insert(pooled.end(), next->lots.begin(), next->lots.end());
    wanted -= next->slots;
  }
  // Filling the largest domains to the brim may touch more of the inner ones than need be.
  std::optional<Choice> mixed;
  if (!pooled.empty()) {
    pooled.insert(pooled.end(), next->lots.begin(), next->lots.end());
    mixed = choose(pooled, all_wanted, levels, level + 1);
    mixed->domains.insert(mixed->domains.begin(), choice.domains[0] + 1);
  }
  std::optional<Choice> last;
  int last_slots = 0;
  for (; next != domains.end() && next->slots >= wanted; ++next) {
    Choice inner = choose(next->lots, wanted, levels, level + 1);
    if (last && std::tie(last->domains, last_slots) <= std::tie(inner.domains, next->slots))
      continue;
    last = std::move(inner);
    last_slots = next->slots;
  }
  choice.join(last.value_or(Choice{}));
  return mixed && mixed->domains < choice.domains ? std::move(*mixed) : std::move(choice);
}

}  // namespace

std::vector<Lot> spread(const std::vector<Lot>& lots, int wanted, const Levels& levels) {
  return choose(lots, wanted, levels, 0).lots;
}

}  // namespace allot
