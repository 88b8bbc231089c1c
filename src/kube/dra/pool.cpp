#include "kube/dra/pool.hpp"

#include <algorithm>
#include <set>

namespace allot::kube::dra {
namespace {

// Kubernetes 1.34 has a device's counters in its own slice, and later ones anywhere in its pool.
CounterSet* find_set(const std::string& name, Slice& own, const std::vector<Slice*>& slices) {
  const auto in = [&](Slice& slice) {
    const auto found = std::ranges::find(slice.counter_sets, name, &CounterSet::name);
    return found == slice.counter_sets.end() ? nullptr : &*found;
  };
  CounterSet* set = in(own);
  for (std::size_t at = 0; set == nullptr && at < slices.size(); ++at) set = in(*slices[at]);
  return set;
}

// False if it consumes a counter that is not published.
bool resolve_counters(Device& device, Slice& own, const std::vector<Slice*>& slices) {
  std::vector<CounterSet*> sets;
  for (Device::Use& use : device.uses) {
    CounterSet* set = find_set(use.set_name, own, slices);
    if (set == nullptr) return false;
    use.set = set;
    use.amounts.assign(set->counters.size(), {});
    for (const auto& [name, amount] : use.stated) {
      const auto counter = std::ranges::find(set->counters, name);
      if (counter == set->counters.end()) return false;
      use.amounts[static_cast<std::size_t>(counter - set->counters.begin())] = amount;
    }
    if (std::ranges::count(sets, set) == 0) sets.push_back(set);
  }
  for (CounterSet* set : sets) set->users.push_back(&device);
  return true;
}

std::vector<Slice*> newest_of(std::map<std::string, Slice>& slices) {
  std::vector<Slice*> newest;
  for (auto& [name, slice] : slices) {
    if (!newest.empty() && slice.generation > newest[0]->generation) newest.clear();
    if (newest.empty() || slice.generation == newest[0]->generation) newest.push_back(&slice);
  }
  return newest;
}

}  // namespace

void Pool::settle() {
  local.clear();
  roaming.clear();
  devices.clear();
  repeated.clear();
  const std::vector<Slice*> newest = newest_of(slices);
  complete = newest.empty() || std::ssize(newest) == newest[0]->slices_in_pool;
  for (Slice* slice : newest) {
    for (CounterSet& set : slice->counter_sets) set.users.clear();
  }
  std::set<std::string_view> names;
  for (Slice* slice : newest) {
    for (Device& device : slice->devices) {
      device.draws.clear();
      if (!names.insert(device.name).second) repeated = device.name;
      if (!resolve_counters(device, *slice, newest)) continue;
      devices.push_back(&device);
      (device.reach->node.empty() ? roaming : local[device.reach->node].devices).push_back(&device);
    }
  }
  for (auto& [node, here] : local) here.gpus = group_gpus(here.devices);
}

}  // namespace allot::kube::dra
