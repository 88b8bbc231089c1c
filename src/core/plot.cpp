#include "core/plot.hpp"

#include <algorithm>
#include <ranges>

#include "core/seating.hpp"

namespace allot {
namespace {

// The first path is the greedy one. The rest are for when it uses up what a queue can give.
constexpr int most_backtracks = 64;

}  // namespace

Plot::Plot(const State& state, const Access& access, Judge& judge, NodeId node, Stock stock)
    : state_(&state),
      judge_(&judge),
      node_(node),
      open_(access.may_use(node)),
      stock_(std::move(stock)),
      closed_(state.ledger.out_of_service(node) | access.reserved_on(node)) {
  const Hold* hold = access.hold_on(node);
  if (hold != nullptr) spare_ = spare_beside(state, *hold, node);
  const std::vector<Ledger::Seat>& seats = state.ledger.seats(node);
  entries_.reserve(seats.size());
  for (std::size_t seat = 0; seat < seats.size();) {
    if (judge.rules_out(seats[seat])) {
      ++seat;
      continue;
    }
    const Job& job = state.job(seats[seat].job);
    const Judge::Fate fate = judge.fate_of(job);
    Entry entry{{&job, seat}, fate == Judge::Fate::stays ? nullptr : &state.ledger.planned(job.id)};
    do {
      entry.unit.gpus += seats[seat++].gpus;
      ++entry.unit.count;
    } while (fate != Judge::Fate::goes_by_replica && seat < seats.size() &&
             seats[seat].job == job.id);
    entry.frees_spare =
        hold != nullptr && !hold->blockers.contains(job.id) && !hold->let_on.contains(job.id);
    if (fate == Judge::Fate::gone) vacate(entry, true);
    if (fate > Judge::Fate::gone) entries_.push_back(entry);
  }
}

std::span<const Ledger::Seat> Plot::seats_in(std::size_t index) const {
  return std::span(state_->ledger.seats(node_))
      .subspan(unit(index).seat, static_cast<std::size_t>(unit(index).count));
}

const Replica& Plot::replica_of(const Entry& entry, int index) const {
  const std::size_t seat = entry.unit.seat + static_cast<std::size_t>(index);
  return (*entry.placement)[state_->ledger.seats(node_)[seat].replica];
}

void Plot::vacate(const Entry& entry, bool vacant) {
  const auto change = vacant ? &Stock::give : &Stock::take;
  for (int index = 0; index < entry.unit.count; ++index) {
    const Replica& replica = replica_of(entry, index);
    (stock_.*change)(state_->cluster(), replica);
    if (spare_ && entry.frees_spare) (*spare_.*change)(state_->cluster(), replica);
  }
}

void Plot::set_taken(std::size_t index, bool taken) {
  Entry& entry = entries_[index];
  if (entry.taken == taken) return;
  entry.taken = taken;
  vacate(entry, taken);
  judge_->take(entry.unit, taken ? +1 : -1);
}

const Stock& Plot::usable() const {
  scratch_ = stock_;
  if (spare_) scratch_.meet(*spare_);
  scratch_.restrict_to(open_, closed_);
  return scratch_;
}

int Plot::slots(const Fit& fit) const { return fit.allows(node_) ? fit.slots(node_, usable()) : 0; }

Stock Plot::usable_and_cool() const {
  Stock stock = usable();
  if (const auto hot = state_->throttled.find(node_); hot != state_->throttled.end())
    stock.restrict_to(open_, hot->second);
  return stock;
}

int Plot::cool_slots(const Fit& fit) const {
  return fit.allows(node_) ? fit.slots(node_, usable_and_cool()) : 0;
}

bool Plot::could_reach(const Fit& fit, int target) {
  const auto set_open_ones = [&](bool vacant) {
    for (const Entry& entry : entries_) {
      if (!entry.taken && !entry.excluded) vacate(entry, vacant);
    }
  };
  set_open_ones(true);
  const bool reaches = slots(fit) >= target;
  set_open_ones(false);
  return reaches;
}

std::optional<std::size_t> Plot::least_harmful(bool large_first) const {
  std::optional<std::size_t> best;
  Harm least;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.taken || entry.excluded) continue;
    Harm harm = judge_->harm(entry.unit);
    if (large_first) harm.cost = {-entry.unit.gpus.real(), harm.cost[0], harm.cost[1]};
    if ((best && least <= harm) || !judge_->allows(entry.unit)) continue;
    best = index;
    least = harm;
  }
  return best;
}

bool Plot::extend(Search& search) {
  if (slots(*search.fit) >= search.target) return true;
  const std::optional<std::size_t> next = least_harmful(search.large_first);
  if (!next) return false;
  set_taken(*next, true);
  search.chosen.push_back(*next);
  if (extend(search)) return true;
  search.chosen.pop_back();
  set_taken(*next, false);
  if (--search.steps_left < 0) return false;
  entries_[*next].excluded = true;
  const bool found = could_reach(*search.fit, search.target) && extend(search);
  entries_[*next].excluded = false;
  return found;
}

std::optional<Plot::Offer> Plot::search(const Fit& fit, int slots_before, int wanted,
                                        bool large_first) {
  Search search{&fit, slots_before + 1, large_first, most_backtracks};
  if (!extend(search)) return std::nullopt;
  Offer offer{{search.chosen.back()}};
  for (const std::size_t index : search.chosen | std::views::reverse | std::views::drop(1)) {
    set_taken(index, false);
    if (slots(fit) >= search.target) continue;
    set_taken(index, true);
    offer.units.push_back(index);
  }
  offer.gain = std::min(wanted, slots(fit) - slots_before);
  for (const std::size_t index : offer.units) {
    set_taken(index, false);
    offer.harm.add(judge_->harm(unit(index)));
  }
  std::ranges::reverse(offer.units);
  judge_->weigh(offer.harm, lacking(fit, slots_before + offer.gain));
  return offer;
}

std::optional<Plot::Offer> Plot::offer(const Fit& fit, int wanted) {
  if (entries_.empty()) return std::nullopt;
  const int before = slots(fit);
  if (!could_reach(fit, before + 1)) return std::nullopt;
  std::optional<Offer> best = search(fit, before, wanted, false);
  if (best && (best->units.size() == 1 || best->units.size() == entries_.size())) return best;
  // Several small jobs may together lose more than one large one.
  std::optional<Offer> other = search(fit, before, wanted, true);
  if (other && (!best || other->harm.per(other->gain) < best->harm.per(best->gain))) return other;
  return best;
}

GpuUnits Plot::lacking(const Fit& fit, int slots) const {
  if (fit.shape().gpus < one_gpu) return in_units(fit.demand()) * (slots - this->slots(fit));
  const Stock& stock = usable();
  std::int64_t gpus = std::int64_t{slots} * fit.shape().gpu_count();
  for (std::size_t gpu = 0; gpu < stock.gpus.size(); ++gpu) {
    const GpuPart whole = fit.part_of(state_->cluster().nodes[node_].gpus[gpu].kind);
    if (whole.any() && stock.gpus[gpu] == GpuStock{whole}) --gpus;
  }
  return units_per_gpu * std::max<std::int64_t>(gpus, 0);
}

void Plot::seat(const Fit& fit, int replicas, Placement& placement) {
  const bool cool = state_->throttled.contains(node_) && cool_slots(fit) >= replicas;
  Stock stock = cool ? usable_and_cool() : usable();
  const std::size_t first = placement.size();
  Seater(nullptr).seat(fit, node_, replicas, stock, placement);
  for (const Replica& replica : placement | std::views::drop(first)) {
    stock_.take(state_->cluster(), replica);
    if (spare_) spare_->take(state_->cluster(), replica);
    // The job's other roles may not share these GPUs.
    for (const std::size_t gpu : replica.gpus) closed_[gpu] = !replica.slice && !fit.shape().stacks;
  }
}

bool Plot::could_stay(std::size_t index) const {
  const Entry& entry = entries_[index];
  Stock stock = stock_;
  if (spare_ && entry.frees_spare) stock.meet(*spare_);
  for (int each = 0; each < entry.unit.count; ++each) {
    if (!stock.covers(state_->cluster(), replica_of(entry, each))) return false;
    stock.take(state_->cluster(), replica_of(entry, each));
  }
  return true;
}

}  // namespace allot
