#include "kube/dra/inventory.hpp"

#include <algorithm>

#include "kube/dra/survey.hpp"
#include "kube/dra/writing.hpp"

namespace allot::kube {
namespace {

// Faults of specs that are gone are forgotten only by starting again.
constexpr std::size_t most_faults = 4096;

MilliGpus part_taken(const dra::Device& device, MilliGpus whole, const Allocation::Result& result) {
  if (!result.shared) return whole;
  std::vector<Quantity> consumed;
  for (const dra::Capacity& capacity : device.capacities) {
    const auto found = result.consumed.find(capacity.name);
    consumed.push_back(found == result.consumed.end() ? Quantity{} : found->second);
  }
  return dra::part_of_share(device, whole, consumed);
}

}  // namespace

struct Inventory::State {
  dra::Catalog catalog;
  dra::Holdings holdings;
  std::set<std::string> withheld;
  std::unordered_map<std::uint64_t, ClaimFault> faults;  // by the spec's serial
  std::uint64_t faults_revision = 0;

  // Slices arrive by the thousand, so what follows from them is derived only when it is needed.
  const dra::Catalog& settled() {
    catalog.settle();
    return catalog;
  }
};

Inventory::Inventory() : state_(std::make_unique<State>()) {}
Inventory::Inventory(Inventory&& other) noexcept = default;
Inventory& Inventory::operator=(Inventory&& other) noexcept = default;
Inventory::~Inventory() = default;

void Inventory::put_slice(Field slice) { state_->catalog.put_slice(slice); }
void Inventory::put_class(Field device_class) { state_->catalog.put_class(device_class); }
void Inventory::put_taint_rule(Field rule) { state_->catalog.put_taint_rule(rule); }
void Inventory::drop(const std::string& uid) { state_->catalog.drop(uid); }

void Inventory::take(const std::string& claim_uid, const Allocation& allocation) {
  state_->holdings.take(claim_uid, allocation);
}

void Inventory::release(const std::string& claim_uid) { state_->holdings.release(claim_uid); }

std::vector<PhysicalGpu> Inventory::gpus_on(const std::string& node) const {
  std::vector<PhysicalGpu> gpus;
  std::map<std::string, int> islands;
  for (const dra::Pool* pool : state_->settled().pools_on(node)) {
    for (const auto& [gpu, pcie_root] : pool->local.at(node).gpus.entries) {
      const auto next = static_cast<int>(islands.size());
      gpus.emplace_back(gpu).island = islands.emplace(pcie_root, next).first->second;
    }
  }
  return gpus;
}

std::vector<GpuDraw> Inventory::draws_of(const Allocation& allocation) const {
  std::vector<GpuDraw> draws;
  for (const Allocation::Result& result : allocation.results) {
    const dra::Device* device = state_->settled().find_device(result.device);
    if (device == nullptr || result.admin) continue;
    for (const auto& [gpu, whole] : device->draws) {
      auto draw = std::ranges::find(draws, gpu->key, &GpuDraw::key);
      if (draw == draws.end()) draw = draws.insert(draw, {gpu->key});
      draw->part = std::min(draw->part + part_taken(*device, whole, result), one_gpu);
    }
  }
  return draws;
}

ClaimFault Inventory::fault_of(const ClaimSpec& spec) const {
  const dra::Catalog& catalog = state_->settled();
  if (state_->faults_revision != catalog.revision() || state_->faults.size() > most_faults) {
    state_->faults_revision = catalog.revision();
    state_->faults.clear();
  }
  const auto [fault, is_new] = state_->faults.try_emplace(spec.serial);
  if (is_new) fault->second = dra::find_fault(catalog, spec);
  return fault->second;
}

std::vector<Demand> Inventory::demands_of(Specs specs) const {
  return dra::find_demands(state_->settled(), specs);
}

void Inventory::withhold(std::set<std::string> gpus) { state_->withheld = std::move(gpus); }

Inventory::Outcome Inventory::allocate(const NodeView& node, Specs specs,
                                       const Wishes& wishes) const {
  const dra::Catalog& catalog = state_->settled();
  for (const ClaimSpec* spec : specs) {
    ClaimFault fault = dra::plain_fault(catalog, *spec);
    if (fault.any()) return {.refusal = std::move(fault.message)};
  }
  Wishes narrowed = wishes;
  narrowed.barred.insert(state_->withheld.begin(), state_->withheld.end());
  dra::Stock stock(state_->holdings, narrowed);
  const dra::NodeDevices devices(catalog, node, narrowed, stock);
  dra::Search search(specs, devices, stock, wishes.most);
  if (!search.run())
    return {.refusal =
                search.refusal() + (devices.invalid().empty() ? "" : "; " + devices.invalid())};

  Outcome outcome;
  std::span<const dra::Pick> rest = search.picks();
  for (std::size_t claim = 0; claim < specs.size(); ++claim) {
    const auto own = static_cast<std::size_t>(std::ranges::count(rest, claim, &dra::Pick::claim));
    outcome.allocations.push_back(
        dra::write_allocation(catalog, *specs[claim], rest.first(own), node.name));
    rest = rest.subspan(own);
  }
  return outcome;
}

}  // namespace allot::kube
