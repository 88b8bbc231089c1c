#include "kube/dra/stock.hpp"

namespace allot::kube::dra {
namespace {

void add(std::vector<Quantity>& sums, const std::vector<Quantity>& amounts, int sign) {
  for (std::size_t at = 0; at < amounts.size(); ++at) sums[at].nanos += sign * amounts[at].nanos;
}

void add(Stock::Load& load, const Device& device, const Allocation::Result& result) {
  if (!result.shared || !device.subject.shareable) {
    ++load.owners;
    return;
  }
  ++load.shares;
  for (std::size_t at = 0; at < device.capacities.size(); ++at) {
    const auto found = result.consumed.find(device.capacities[at].name);
    if (found != result.consumed.end()) load.consumed[at] = load.consumed[at] + found->second;
  }
}

}  // namespace

void Holdings::take(const std::string& claim, const Allocation& allocation) {
  release(claim);
  for (const Allocation::Result& result : allocation.results) {
    if (result.admin) continue;
    by_device_[result.device].push_back({claim, result});
    by_claim_[claim].push_back(result.device);
  }
}

void Holdings::release(const std::string& claim) {
  const auto found = by_claim_.find(claim);
  if (found == by_claim_.end()) return;
  for (const std::string& device : found->second) {
    std::vector<Holding>& holdings = by_device_[device];
    std::erase_if(holdings, [&](const Holding& holding) { return holding.claim == claim; });
    if (holdings.empty()) by_device_.erase(device);
  }
  by_claim_.erase(found);
}

std::span<const Holdings::Holding> Holdings::of(const std::string& device) const {
  const auto found = by_device_.find(device);
  if (found == by_device_.end()) return {};
  return found->second;
}

Stock::Load& Stock::load_of(const Device& device) {
  const auto [entry, is_new] = loads_.try_emplace(&device);
  Load& load = entry->second;
  if (!is_new) return load;
  if (device.subject.shareable) load.consumed.resize(device.capacities.size());
  if (wishes_.all_leaving) return load;
  for (const Holdings::Holding& holding : holdings_.of(device.id)) {
    if (!wishes_.leaving.contains(holding.claim)) add(load, device, holding.result);
  }
  return load;
}

std::vector<Quantity>& Stock::left_of(const CounterSet& set) {
  const auto [entry, is_new] = left_.try_emplace(&set, set.totals);
  if (!is_new) return entry->second;
  for (const Device* user : set.users) {
    if (!load_of(*user).any()) continue;
    for (const Device::Use& use : user->uses) {
      if (use.set == &set) add(entry->second, use.amounts, -1);
    }
  }
  return entry->second;
}

Stock::Lack Stock::lack_of(const Piece& piece, bool admin) {
  const Load& load = *piece.load;
  if (load.owners > 0 && !admin) return Lack::Taken;
  for (std::size_t at = 0; at < piece.consumed.size(); ++at) {
    if (load.consumed[at] + piece.consumed[at] > piece.device->capacities[at].value)
      return Lack::Capacity;
  }
  // A device consumes its counters once, however many use it.
  if (load.any()) return Lack::Nothing;
  for (const Device::Use& use : piece.device->uses) {
    const std::vector<Quantity>& left = left_of(*use.set);
    for (std::size_t at = 0; at < left.size(); ++at) {
      if (use.amounts[at] > left[at]) return Lack::Counters;
    }
  }
  return Lack::Nothing;
}

void Stock::change(const Piece& piece, int sign) {
  Load& load = *piece.load;
  const bool first_or_last = load.owners + load.shares == (sign > 0 ? 0 : 1);
  // Before the load changes, from which a set that is not known yet would be worked out.
  if (first_or_last) {
    for (const Device::Use& use : piece.device->uses) add(left_of(*use.set), use.amounts, -sign);
  }
  (piece.device->subject.shareable ? load.shares : load.owners) += sign;
  add(load.consumed, piece.consumed, sign);
}

}  // namespace allot::kube::dra
