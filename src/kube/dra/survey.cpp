#include "kube/dra/survey.hpp"

#include <algorithm>
#include <optional>

namespace allot::kube::dra {
namespace {

constexpr std::size_t most_demands = 16;

// Its message begins with `where`.
ClaimFault selectors_fault(const Selectors& selectors, const std::string& where) {
  for (const auto& selector : selectors) {
    if (!selector->fault.empty()) return {where + selector->fault, selector->unsupported};
  }
  return {};
}

ClaimFault option_fault(const Catalog& catalog, const Option& option) {
  const std::string where = "request " + option.name + ": ";
  const DeviceClass* device_class = catalog.find_class(option.device_class);
  if (device_class == nullptr) return {where + "there is no DeviceClass " + option.device_class};
  const ClaimFault of_class =
      selectors_fault(device_class->selectors, where + "in class " + option.device_class + ", ");
  return of_class.any() ? of_class : selectors_fault(option.selectors, where);
}

// Nothing if some device matches; else a fault, or empty if none matches and that is all.
std::optional<ClaimFault> why_unmatched(const Catalog& catalog, const Option& option) {
  const DeviceClass& device_class = *catalog.find_class(option.device_class);
  const Device* failing = nullptr;
  const Device* conditional = nullptr;
  for (const auto& [key, pool] : catalog.pools()) {
    for (const Device* device : pool.devices) {
      const Verdict verdict = judge(device_class, option, *device);
      if (verdict == Verdict::Fails && failing == nullptr) failing = device;
      if (verdict != Verdict::Yes) continue;
      if (!device->has_binding_conditions) return std::nullopt;
      conditional = device;
    }
  }
  if (failing != nullptr) return ClaimFault{failure_of(device_class, option, *failing)};
  if (conditional == nullptr) return ClaimFault{};
  return ClaimFault{.message = "request " + option.name + ": device " + conditional->id +
                               " has bindingConditions, which are not supported",
                    .unsupported = true};
}

ClaimFault request_fault(const Catalog& catalog, const Request& request) {
  ClaimFault fault;
  for (const Option& option : request.options) {
    const std::optional<ClaimFault> why = why_unmatched(catalog, option);
    if (!why) return {};
    if (!fault.any()) fault = *why;
  }
  return fault;
}

// The devices that one option could take.
class Supply {
 public:
  Supply(const Catalog& catalog, const Option& option) : option_(option) {
    const DeviceClass& device_class = *catalog.find_class(option.device_class);
    for (const auto& [key, pool] : catalog.pools()) {
      if (!pool.repeated.empty()) continue;
      for (const Device* device : pool.devices) {
        if (judge(device_class, option, *device) == Verdict::Yes &&
            !device->has_binding_conditions && catalog.barring_taint(*device, option) == nullptr)
          add(*device);
      }
    }
  }

  bool any() const { return !by_node_.empty(); }

  // On some node, if it could use all the devices that are not for one.
  bool enough() const {
    const auto roaming = by_node_.find("");
    return option_.all || std::ranges::any_of(by_node_, [&](const auto& entry) {
             const bool adds = roaming != by_node_.end() && !entry.first.empty();
             return entry.second.devices + (adds ? roaming->second.devices : 0) >= option_.count;
           });
  }

  // REQUIRES: any().
  Demand demand() && {
    if (option_.admin) return {};
    MilliGpus gpus = cheapest_ * static_cast<std::int64_t>(std::min(option_.count, most_devices));
    if (option_.all) {
      gpus = {unlimited};
      for (const auto& [node, here] : by_node_) gpus = std::min(gpus, here.gpus);
    }
    return {gpus, std::move(usable_)};
  }

 private:
  struct Sum {
    std::size_t devices = 0;
    MilliGpus gpus;
  };

  void add(const Device& device) {
    const std::optional<std::vector<Quantity>> consumed = device.consumed_by(option_.capacity);
    if (!consumed) return;
    const MilliGpus gpus = gpus_drawn(device, *consumed);
    Sum& sum = by_node_[device.reach->node];
    sum.devices += device.subject.shareable ? option_.count : 1;
    sum.gpus += gpus;
    cheapest_ = std::min(cheapest_, gpus);
    for (const Device::Draw& draw : device.draws) usable_.insert(draw.gpu->key);
  }

  const Option& option_;
  std::map<std::string_view, Sum> by_node_;  // under "", those that are not for one node
  MilliGpus cheapest_{unlimited};
  std::set<std::string> usable_;
};

// If no node has enough for any option, they all stay, so that the refusal can give amounts.
std::vector<Demand> request_demands(const Catalog& catalog, const Request& request) {
  std::vector<Demand> possible;
  std::vector<Demand> too_large;
  for (const Option& option : request.options) {
    Supply supply(catalog, option);
    if (!supply.any()) continue;
    std::vector<Demand>& list = supply.enough() ? possible : too_large;
    list.push_back(std::move(supply).demand());
  }
  return possible.empty() ? std::move(too_large) : std::move(possible);
}

std::vector<Demand> combine(const std::vector<Demand>& firsts, const std::vector<Demand>& seconds) {
  std::vector<Demand> both;
  for (const Demand& first : firsts) {
    for (const Demand& second : seconds) {
      if (both.size() == most_demands) return both;
      Demand& sum = both.emplace_back(second);
      sum.gpus += first.gpus;
      sum.usable.insert(first.usable.begin(), first.usable.end());
    }
  }
  return both;
}

}  // namespace

ClaimFault plain_fault(const Catalog& catalog, const ClaimSpec& spec) {
  if (!spec.fault.empty()) return {.message = spec.fault, .unsupported = true};
  std::size_t fewest = 0;
  for (const Request& request : spec.requests) {
    std::size_t least = SIZE_MAX;
    for (const Option& option : request.options) {
      if (ClaimFault fault = option_fault(catalog, option); fault.any()) return fault;
      least = std::min(least, option.count);
    }
    fewest += least;
  }
  if (fewest <= most_devices) return {};
  return {"it needs " + std::to_string(fewest) + " devices, and a claim can hold " +
          std::to_string(most_devices)};
}

ClaimFault find_fault(const Catalog& catalog, const ClaimSpec& spec) {
  ClaimFault fault = plain_fault(catalog, spec);
  for (std::size_t at = 0; !fault.any() && at < spec.requests.size(); ++at)
    fault = request_fault(catalog, spec.requests[at]);
  return fault;
}

std::vector<Demand> find_demands(const Catalog& catalog, Inventory::Specs specs) {
  std::vector<Demand> demands(1);
  for (const ClaimSpec* spec : specs) {
    if (plain_fault(catalog, *spec).any()) return {};
    for (const Request& request : spec->requests)
      demands = combine(demands, request_demands(catalog, request));
  }
  return demands;
}

}  // namespace allot::kube::dra
