// Targets for Kubernetes's quantities, and the CEL that selects devices.

#include "kube/base/quantity.hpp"
#include "kube/dra/cel/selector.hpp"
#include "targets.hpp"

namespace allot::fuzz {
namespace {

kube::cel::Subject a_gpu() {
  using kube::cel::Fact;
  using kube::cel::Table;
  using CelValue = kube::cel::Value;
  kube::cel::Subject gpu{"gpu.nvidia.com"};
  const auto add = [&](Table table, const char* name, const CelValue& value) {
    gpu.facts.push_back(std::make_shared<Fact>(Fact{table, "gpu.nvidia.com", name, value}));
  };
  add(Table::Attributes, "productName", CelValue::of_string("NVIDIA H100"));
  add(Table::Attributes, "index", CelValue::of_int(3));
  add(Table::Attributes, "healthy", CelValue::of_bool(true));
  add(Table::Attributes, "driverVersion", {.type = CelValue::Type::Semver, .text = "570.1.0"});
  add(Table::Capacity, "memory", CelValue::of_quantity(kube::Quantity::of(std::int64_t{80} << 30)));
  return gpu;
}

}  // namespace

bool quantities(const std::string& text) {
  const std::optional<kube::Quantity> read = kube::parse_quantity(text);
  if (!read) return false;
  require(kube::parse_quantity(read->text()) == read, "it reads back");
  require(
      (read->whole() == 0) == (read->nanos == 0) && (read->thousandths() < 0) == (read->nanos < 0),
      "it is rounded away from zero");
  return true;
}

// The fault of an expression is a `cel::Error`, which becomes the reason why its pod waits.
bool cel(const std::string& text) {
  static const kube::cel::Subject gpu = a_gpu();
  const auto selector = kube::cel::compile(text);
  require((selector->root == nullptr) != selector->fault.empty(), "it has a tree or a fault");
  try {
    selector->matches(gpu);
    return true;
  } catch (const kube::cel::Error& error) {
    require(*error.what() != '\0', "a fault has a message");
    return false;
  }
}

}  // namespace allot::fuzz
