// A pod's size, as the kubelet reckons it.

#include <algorithm>

#include "kube/base/quantity.hpp"
#include "kube/objects/pod.hpp"

namespace allot::kube {
namespace {

using Quantities = std::map<std::string, Quantity>;

Quantities read_quantities(Field list) {
  Quantities read;
  for (const auto& [name, value] : list.entries())
    read[name] = parse_quantity(value.text()).value_or(Quantity{});
  return read;
}

void add(Quantities& sum, const Quantities& more) {
  for (const auto& [name, amount] : more) sum[name] = sum[name] + amount;
}

void raise(Quantities& most, const Quantities& other) {
  for (const auto& [name, amount] : other) most[name] = std::max(most[name], amount);
}

// Sums of amounts this large cannot overflow, and no node has as much.
Amounts rounded(const Quantities& quantities) {
  constexpr std::int64_t beyond_any_node = std::int64_t{1} << 48;
  Amounts amounts;
  for (const auto& [name, amount] : quantities) {
    const std::int64_t number = name == "cpu" ? amount.thousandths() : amount.whole();
    if (number > 0) amounts[name] = std::min(number, beyond_any_node);
  }
  return amounts;
}

bool resize_is_infeasible(Field status) {
  return std::ranges::any_of(status["conditions"].items(), [](Field condition) {
    return condition["type"].text() == "PodResizePending" &&
           condition["reason"].text() == "Infeasible";
  });
}

// While it is being resized, it has the most of what it asks for and what it was given.
Quantities container_size(Field container, Field statuses, bool infeasible) {
  Quantities size = read_quantities(container["resources"]["requests"]);
  for (const Field status : statuses.items()) {
    if (status["name"].text() != container["name"].text() || !status["resources"].present())
      continue;
    if (infeasible) {
      size.erase("cpu");
      size.erase("memory");
    }
    raise(size, read_quantities(status["resources"]["requests"]));
    raise(size, read_quantities(status["allocatedResources"]));
  }
  return size;
}

}  // namespace

int sevenths_of(const std::string& resource) {
  constexpr std::string_view prefix = "nvidia.com/mig-";
  if (!resource.starts_with(prefix) || resource.size() == prefix.size()) return 0;
  return std::clamp(resource[prefix.size()] - '0', 1, 7);
}

Amounts read_amounts(Field list) { return rounded(read_quantities(list)); }

Amounts pod_size(Field pod) {
  const Field spec = pod["spec"];
  const Field status = pod["status"];
  const bool infeasible = resize_is_infeasible(status);
  Quantities size;  // at first, of the sidecars so far
  Quantities starting;
  for (const Field container : spec["initContainers"].items()) {
    const bool sidecar = container["restartPolicy"].text() == "Always";
    Quantities during =
        container_size(container, sidecar ? status["initContainerStatuses"] : Field(), infeasible);
    add(during, size);
    raise(starting, during);
    if (sidecar) size = during;
  }
  for (const Field container : spec["containers"].items())
    add(size, container_size(container, status["containerStatuses"], infeasible));
  raise(size, starting);
  for (const auto& [name, amount] : read_quantities(spec["resources"]["requests"]))
    size[name] = amount;
  add(size, read_quantities(spec["overhead"]));
  return rounded(size);
}

}  // namespace allot::kube
