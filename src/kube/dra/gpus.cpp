#include "kube/dra/gpus.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace allot::kube::dra {
namespace {

using cel::Table;

bool is_gpu(const Device& device) {
  const std::string& driver = device.subject.driver;
  if (driver != "gpu.nvidia.com") return ("." + driver + ".").find(".gpu.") != std::string::npos;
  const std::string& type = device.text("type");
  return type.empty() || type == "gpu" || type == "mig";
}

bool is_memory(const std::string& name) { return name == "memory" || name.ends_with("/memory"); }

Quantity memory_of(const Device& device) {
  for (const Capacity& capacity : device.capacities) {
    if (is_memory(capacity.name)) return capacity.value;
  }
  return {};
}

Mib in_mib(Quantity bytes) { return {bytes.whole() >> 20}; }

// Rounded down, but never to nothing: whatever uses a GPU counts toward a quota.
MilliGpus fraction(MilliGpus whole, Quantity part, Quantity total) {
  if (part >= total) return whole;
  const Quantity::Nanos share = total.nanos > 0 ? whole.value * part.nanos / total.nanos : 0;
  return {std::max<std::int64_t>(static_cast<std::int64_t>(share), 1)};
}

// "3g.20gb" has three compute slices. Nothing if there is no such profile.
MilliGpus part_by_profile(const Device& device, const std::string& model) {
  const std::string& profile = device.text("profile");
  char* unit = nullptr;
  const std::int64_t slices = std::strtol(profile.c_str(), &unit, 10);
  if (slices <= 0 || (*unit != 'g' && *unit != 'c')) return {};
  const bool in_quarters =
      model.ends_with("A30") || model.find("RTX PRO 6000") != std::string::npos;
  return fraction(one_gpu, Quantity::of(slices), Quantity::of(in_quarters ? 4 : 7));
}

// A counter of one marks a place, such as a memory slice, and even the least partition takes all of
// some. They are counted together, and only where there are no others.
MilliGpus part_by_counters(const Device::Use& use) {
  MilliGpus largest;
  Quantity places;
  Quantity places_taken;
  for (std::size_t at = 0; at < use.amounts.size(); ++at) {
    const Quantity total = use.set->totals[at];
    if (total == Quantity::of(1)) {
      places = places + total;
      places_taken = places_taken + use.amounts[at];
    } else if (use.amounts[at].nanos > 0) {
      largest = std::max(largest, fraction(one_gpu, use.amounts[at], total));
    }
  }
  return largest.any() ? largest : fraction(one_gpu, places_taken, places);
}

// In any domain: the standard names are recent, and drivers had their own.
const cel::Value* attribute_named(const Device& device, std::string_view name) {
  for (const auto& fact : device.subject.facts) {
    if (fact->table == Table::Attributes && fact->name == name) return &fact->value;
  }
  return nullptr;
}

class Grouper {
 public:
  GpuGroup group(std::span<Device* const> devices) && {
    for (const Device* device : devices) {
      if (is_gpu(*device) && parent_of(*device).empty() && !device->text("uuid").empty())
        names_.emplace(device->text("uuid"),
                       device->uses.empty() ? device->name : device->uses[0].set_name);
    }
    for (Device* device : devices) {
      if (is_gpu(*device)) add(*device);
    }
    // Only now is each GPU's model and memory known.
    for (Device* device : devices) {
      for (std::size_t at = 0; at < device->draws.size(); ++at) size_up(*device, at);
    }
    return std::move(group_);
  }

 private:
  struct Known {
    GpuGroup::Entry* entry = nullptr;
    Quantity whole_memory;   // as a device or a counter states it
    Quantity sliced_memory;  // of its static slices together
  };

  static const std::string& parent_of(const Device& device) { return device.text("parentUUID"); }

  void add(Device& device) {
    for (const Device::Use& use : device.uses) {
      Known& known = join(device, use.set_name);
      for (std::size_t at = 0; at < use.amounts.size(); ++at) {
        if (is_memory(use.set->counters[at])) known.whole_memory = use.set->totals[at];
      }
      if (device.uses.size() == 1)
        known.whole_memory = std::max(known.whole_memory, memory_of(device));
      settle(known);
    }
    if (!device.uses.empty()) return;
    const std::string& parent = parent_of(device);
    const auto named = names_.find(parent);
    const std::string& parent_name = named == names_.end() ? parent : named->second;
    Known& known = join(device, parent.empty() ? device.name : parent_name);
    Quantity& memory = parent.empty() ? known.whole_memory : known.sliced_memory;
    memory = memory + memory_of(device);
    settle(known);
  }

  static void settle(const Known& known) {
    known.entry->gpu.memory = in_mib(std::max(known.whole_memory, known.sliced_memory));
  }

  Known& join(Device& device, const std::string& name) {
    Known& known = known_[name];
    if (known.entry == nullptr) {
      const std::string pool = device.pool();
      const std::string& node = device.reach->node;
      known.entry = &group_.entries.emplace_back();
      known.entry->gpu.key =
          device.subject.driver + "/" + pool + "/" + name + (pool == node ? "" : "@" + node);
    }
    PhysicalGpu& gpu = known.entry->gpu;
    if (gpu.uuid.empty()) gpu.uuid = parent_of(device);
    if (gpu.uuid.empty() && device.text("type") != "mig") gpu.uuid = device.text("uuid");
    if (gpu.model.empty()) gpu.model = device.text("productName");
    if (gpu.model.empty()) gpu.model = device.text("model");
    if (const auto* root = attribute_named(device, "pcieRoot")) known.entry->pcie_root = root->text;
    for (const std::string_view spelling : {"numa", "numaNode"}) {
      if (const auto* numa = attribute_named(device, spelling))
        gpu.numa = static_cast<int>(std::clamp<std::int64_t>(numa->whole, 0, 1023));
    }
    device.draws.push_back({&gpu});
    return known;
  }

  static void size_up(Device& device, std::size_t at) {
    Device::Draw& draw = device.draws[at];
    draw.part = part_by_profile(device, draw.gpu->model);
    if (draw.part.any()) return;
    if (!device.uses.empty()) {
      draw.part = part_by_counters(device.uses[at]);
    } else {
      draw.part = fraction(one_gpu, Quantity::of(in_mib(memory_of(device)).value),
                           Quantity::of(draw.gpu->memory.value));
    }
  }

  GpuGroup group_;
  std::map<std::string, Known> known_;        // by the GPU's name in the pool
  std::map<std::string, std::string> names_;  // of the GPUs that are published whole, by UUID
};

}  // namespace

GpuGroup group_gpus(std::span<Device* const> devices) { return Grouper().group(devices); }

MilliGpus part_of_share(const Device& device, MilliGpus whole, std::span<const Quantity> consumed) {
  MilliGpus largest{1};
  for (std::size_t at = 0; at < consumed.size(); ++at) {
    if (consumed[at].nanos <= 0) continue;
    const MilliGpus part = fraction(whole, consumed[at], device.capacities[at].value);
    if (is_memory(device.capacities[at].name)) return part;
    largest = std::max(largest, part);
  }
  return largest;
}

MilliGpus gpus_drawn(const Device& device, std::span<const Quantity> consumed) {
  MilliGpus sum;
  for (const Device::Draw& draw : device.draws)
    sum += device.subject.shareable ? part_of_share(device, draw.part, consumed) : draw.part;
  return sum;
}

}  // namespace allot::kube::dra
