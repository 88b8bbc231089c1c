#include "kube/dra/slice.hpp"

#include <algorithm>

#include "kube/base/meta.hpp"
#include "kube/dra/interner.hpp"

namespace allot::kube::dra {
namespace {

using cel::Table;
using cel::Value;

Value attribute_value(Field attribute) {
  if (attribute["int"].present()) return Value::of_int(attribute["int"].integer());
  if (attribute["bool"].present()) return Value::of_bool(attribute["bool"].flag());
  if (attribute["string"].present()) return Value::of_string(attribute["string"].text());
  if (attribute["version"].present())
    return {.type = Value::Type::Semver, .text = attribute["version"].text()};
  return {};
}

// Nearly all that is said of one GPU is said of thousands.
std::shared_ptr<const cel::Fact> fact(Table table, const std::string& driver,
                                      const std::string& name, const Value& value) {
  static Interner<cel::Fact> facts;
  const std::size_t slash = name.find('/');
  const std::string domain = slash == std::string::npos ? driver : name.substr(0, slash);
  const std::string bare = name.substr(slash + 1);
  const std::string spelling = table == Table::Capacity ? value.amount.text() : value.text;
  const std::string key = domain + "/" + bare + " " + std::to_string(static_cast<int>(value.type)) +
                          " " + std::to_string(value.whole) + " " + spelling;
  return facts.get(key, [&] { return cel::Fact{table, domain, bare, value}; });
}

std::optional<Quantity> stated(Field quantity) {
  return quantity.present() ? std::optional(read_quantity(quantity)) : std::nullopt;
}

Capacity read_capacity(const std::string& name, Field capacity) {
  const Field policy = capacity["requestPolicy"];
  Capacity read{.name = name,
                .value = read_quantity(capacity["value"]),
                .usual = stated(policy["default"]),
                .least = stated(policy["validRange"]["min"]),
                .most = stated(policy["validRange"]["max"]),
                .step = read_quantity(policy["validRange"]["step"])};
  for (const Field choice : policy["validValues"].items())
    read.choices.push_back(read_quantity(choice));
  return read;
}

// Of a slice, or of a device. Null if it names no nodes.
std::shared_ptr<const Reach> read_reach(Field holder) {
  Reach reach{holder["nodeName"].text(), read_node_selector(holder["nodeSelector"])};
  if (reach.node.empty() && reach.selector.terms.empty() && !holder["allNodes"].flag())
    return nullptr;
  return std::make_shared<const Reach>(std::move(reach));
}

Device read_device(Field device, const std::string& driver, const std::string& pool_key) {
  Device read{.id = pool_key + "/" + device["name"].text(),
              .name = device["name"].text(),
              .subject = {driver, device["allowMultipleAllocations"].flag()},
              .reach = read_reach(device),
              .taints = read_taints(device["taints"]),
              .binds_to_node = device["bindsToNode"].flag(),
              .has_binding_conditions = !device["bindingConditions"].items().empty()};
  for (const auto& [name, attribute] : device["attributes"].entries())
    read.subject.facts.push_back(fact(Table::Attributes, driver, name, attribute_value(attribute)));
  for (const auto& [name, capacity] : device["capacity"].entries()) {
    const Quantity value = read.capacities.emplace_back(read_capacity(name, capacity)).value;
    read.subject.facts.push_back(fact(Table::Capacity, driver, name, Value::of_quantity(value)));
  }
  for (const Field consumption : device["consumesCounters"].items()) {
    Device::Use use{consumption["counterSet"].text()};
    for (const auto& [name, counter] : consumption["counters"].entries())
      use.stated.emplace_back(name, read_quantity(counter["value"]));
    read.uses.push_back(std::move(use));
  }
  return read;
}

CounterSet read_counter_set(Field set) {
  CounterSet read{set["name"].text()};
  for (const auto& [name, counter] : set["counters"].entries()) {
    read.counters.push_back(name);
    read.totals.push_back(read_quantity(counter["value"]));
  }
  return read;
}

}  // namespace

std::optional<Quantity> Capacity::consumed_by(const Quantity* asked) const {
  if (asked == nullptr) return usual.value_or(value);
  if (least) {
    Quantity amount = std::max(*asked, *least);
    if (step.nanos > 0)
      amount.nanos += (step.nanos - (amount - *least).nanos % step.nanos) % step.nanos;
    return most && amount > *most ? std::nullopt : std::optional(amount);
  }
  if (choices.empty()) return *asked;
  const auto choice = std::ranges::lower_bound(choices, *asked);
  return choice == choices.end() ? std::nullopt : std::optional(*choice);
}

std::string Device::pool() const {
  const std::size_t start = subject.driver.size() + 1;
  return id.substr(start, id.size() - name.size() - 1 - start);
}

const std::string& Device::text(std::string_view attribute) const {
  static const std::string nothing;
  const Value* value = subject.find(Table::Attributes, subject.driver, attribute);
  return value == nullptr ? nothing : value->text;
}

std::optional<std::vector<Quantity>> Device::consumed_by(const Amounts& asked) const {
  std::vector<Quantity> consumed;
  std::size_t met = 0;
  for (const Capacity& capacity : capacities) {
    const auto found = asked.find(capacity.name);
    if (found != asked.end()) ++met;
    const auto amount = capacity.consumed_by(found == asked.end() ? nullptr : &found->second);
    if (!amount || *amount > capacity.value || amount->nanos < 0) return std::nullopt;
    // Of a device that is not shared, a request's capacity is only a minimum.
    if (subject.shareable) consumed.push_back(*amount);
  }
  if (met < asked.size()) return std::nullopt;
  return consumed;
}

Slice read_slice(Field object) {
  const Field spec = object["spec"];
  const std::string& driver = spec["driver"].text();
  Slice slice{.uid = uid_of(object),
              .name = object["metadata"]["name"].text(),
              .pool_key = driver + "/" + spec["pool"]["name"].text(),
              .generation = spec["pool"]["generation"].integer(),
              .slices_in_pool = spec["pool"]["resourceSliceCount"].integer()};
  for (const Field set : spec["sharedCounters"].items())
    slice.counter_sets.push_back(read_counter_set(set));
  const std::shared_ptr<const Reach> reach = read_reach(spec);
  for (const Field item : spec["devices"].items()) {
    Device device = read_device(item, driver, slice.pool_key);
    if (reach != nullptr) device.reach = reach;
    if (device.reach != nullptr) slice.devices.push_back(std::move(device));
  }
  return slice;
}

}  // namespace allot::kube::dra
