#include "kube/dra/cel/selector.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "kube/dra/cel/parser.hpp"
#include "kube/dra/interner.hpp"

namespace allot::kube::cel {
namespace {

using Op = Node::Op;
using Type = Value::Type;

// Anyone who can make a claim has this run on every device of the cluster. It is enough for 10 KiB
// of plain comparisons.
constexpr std::size_t budget = 20'000;

// Not an Error, which `||` could overrule.
struct TooCostly : std::exception {};

// Charging for each value's size also bounds the memory.
std::size_t cost_of(const Value& value) {
  std::size_t cost = 1 + value.text.size() / 16;
  for (const Value& item : value.items) cost += cost_of(item);
  return cost;
}

class Evaluator {
 public:
  explicit Evaluator(const Subject& device) : device_(device) {}

  Value value_of(const Node& node) {
    spend(1);
    Value value = compute(node);
    spend(cost_of(value) - 1);
    return value;
  }

 private:
  // A binding that fails matters only if it is used.
  struct Slot {
    Value value;
    std::string failure;
  };

  void spend(std::size_t cost) {
    spent_ += cost;
    if (spent_ > budget) throw TooCostly();
  }

  template <class Compute>
  Slot attempt(Compute compute_value) {
    try {
      return {compute_value()};
    } catch (const Error& error) {
      spend(50);
      return {{}, error.what()};
    }
  }

  Value compute(const Node& node) {
    const std::vector<Node>& in = node.operands;
    switch (node.op) {
      case Op::Literal:
        return node.value;
      case Op::Variable:
        if (!slots_[node.slot].failure.empty()) throw Error(slots_[node.slot].failure);
        return slots_[node.slot].value;
      case Op::List:
        return {.type = Type::List, .items = values_of(in)};
      case Op::Member:
      case Op::Maybe:
      case Op::Has:
        return member(node);
      case Op::OrValue: {
        const Value optional = value_of(in[0]);
        return optional.as(Type::Optional).items.empty() ? value_of(in[1]) : optional.items[0];
      }
      case Op::Matches:
        return matches(node);
      case Op::And:
      case Op::Or:
        return decide(node.op == Op::Or, in.size(),
                      [&](std::size_t at) { return value_of(in[at]); });
      case Op::Choice:
        return value_of(in[value_of(in[0]).truth() ? 1 : 2]);
      case Op::Bind:
        return with(attempt([&] { return value_of(in[0]); }), in[1]);
      case Op::Call:
        return call(node);
      default:
        return loop(node);
    }
  }

  std::vector<Value> values_of(const std::vector<Node>& nodes) {
    std::vector<Value> values;
    values.reserve(nodes.size());
    for (const Node& node : nodes) values.push_back(value_of(node));
    return values;
  }

  Value with(Slot slot, const Node& body) {
    slots_.push_back(std::move(slot));
    Slot result = attempt([&] { return value_of(body); });
    slots_.pop_back();
    if (!result.failure.empty()) throw Error(result.failure);
    return std::move(result.value);
  }

  // One decisive operand overrules the failure of any other, before or after it.
  template <class Operand>
  Value decide(bool decisive, std::size_t count, Operand operand) {
    std::string failure;
    for (std::size_t at = 0; at < count; ++at) {
      const Slot result = attempt([&] { return Value::of_bool(operand(at).truth()); });
      if (result.failure.empty() && result.value.truth() == decisive) return result.value;
      if (failure.empty()) failure = result.failure;
    }
    if (!failure.empty()) throw Error(failure);
    return Value::of_bool(!decisive);
  }

  Value loop(const Node& node) {
    const std::vector<Value> items = keys_if_map(value_of(node.operands[0])).as(Type::List).items;
    const auto body = [&](std::size_t at) { return with({items[at]}, node.operands[1]); };
    if (node.op == Op::All || node.op == Op::Exists)
      return decide(node.op == Op::Exists, items.size(), body);
    Value list{.type = Type::List};
    for (std::size_t at = 0; at < items.size(); ++at) {
      Value result = body(at);
      if (node.op == Op::Map) {
        list.items.push_back(std::move(result));
      } else if (result.truth()) {
        list.items.push_back(items[at]);
      }
    }
    return node.op == Op::ExistsOne ? Value::of_bool(list.items.size() == 1) : list;
  }

  Value keys_if_map(Value value) {
    if (value.type != Type::Domains && value.type != Type::Names) return value;
    spend(device_.facts.size());
    Value keys{.type = Type::List};
    for (const auto& fact : device_.facts) {
      if (fact->table != value.table) continue;
      if (value.type == Type::Names && fact->domain != value.text) continue;
      const std::string& key = value.type == Type::Names ? fact->name : fact->domain;
      if (std::ranges::count(keys.items, key, &Value::text) == 0)
        keys.items.push_back(Value::of_string(key));
    }
    return keys;
  }

  Value call(const Node& node) {
    std::vector<Value> arguments = values_of(node.operands);
    if (node.function->name == "in" || node.function->name == "size")
      arguments.back() = keys_if_map(std::move(arguments.back()));
    return node.function->call(arguments);
  }

  Value matches(const Node& node) {
    const std::string text = value_of(node.operands[0]).as(Type::String).text;
    std::shared_ptr<const RE2> pattern = node.pattern;
    if (pattern == nullptr) {
      spend(budget / 50);
      pattern = compile_pattern(value_of(node.operands[1]).as(Type::String).text);
      spend(static_cast<std::size_t>(pattern->ProgramSize()));
    }
    spend(static_cast<std::size_t>(pattern->ProgramSize()) * text.size() / 64);
    return Value::of_bool(RE2::PartialMatch(text, *pattern));
  }

  Value member(const Node& node) {
    const Value whole = value_of(node.operands[0]);
    const Value key = value_of(node.operands[1]);
    // After one optional step, the rest of a path is optional too.
    const bool chained = whole.type == Type::Optional;
    std::optional<Value> found;
    if (!chained || !whole.items.empty()) found = look_up(chained ? whole.items[0] : whole, key);
    if (node.op == Op::Has) return Value::of_bool(found.has_value());
    if (node.op == Op::Maybe || chained) {
      Value optional{.type = Type::Optional};
      if (found) optional.items.push_back(std::move(*found));
      return optional;
    }
    if (found) return std::move(*found);
    if (whole.type == Type::List) throw Error("a list has no index " + std::to_string(key.whole));
    if (whole.type == Type::Device) throw Error("a device has no field " + key.text);
    throw Error((whole.table == Table::Capacity ? "it has no capacity " : "it has no attribute ") +
                whole.text + "/" + key.text);
  }

  std::optional<Value> look_up(const Value& whole, const Value& key) const {
    if (whole.type == Type::List) {
      const auto index = static_cast<std::size_t>(key.as(Type::Int).whole);
      return index < whole.items.size() ? std::optional(whole.items[index]) : std::nullopt;
    }
    const std::string& name = key.as(Type::String).text;
    if (whole.type == Type::Device) return field(name);
    // An unknown domain is an empty map.
    if (whole.type == Type::Domains) return Value{Type::Names, whole.table, 0, 0, {}, name};
    const Value* value = device_.find(whole.table, whole.as(Type::Names).text, name);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }

  std::optional<Value> field(const std::string& name) const {
    if (name == "driver") return Value::of_string(device_.driver);
    if (name == "attributes") return Value{Type::Domains, Table::Attributes};
    if (name == "capacity") return Value{Type::Domains, Table::Capacity};
    if (name == "allowMultipleAllocations") return Value::of_bool(device_.shareable);
    return std::nullopt;
  }

  const Subject& device_;
  std::vector<Slot> slots_{{{Type::Device}}};
  std::size_t spent_ = 0;
};

}  // namespace

const Value* Subject::find(Table table, std::string_view domain, std::string_view name) const {
  for (const auto& fact : facts) {
    if (fact->table == table && fact->name == name && fact->domain == domain) return &fact->value;
  }
  return nullptr;
}

bool Selector::matches(const Subject& device) const {
  if (root == nullptr) throw Error(fault);
  try {
    return Evaluator(device).value_of(*root).truth();
  } catch (const TooCostly&) {
    throw Error("it takes more than allot's limit of " + std::to_string(budget) + " steps");
  }
}

std::shared_ptr<const Selector> compile(const std::string& expression) {
  static Interner<Selector> selectors;
  static std::uint64_t serials = 0;  // under the interner's lock
  return selectors.get(expression, [&] {
    Selector selector{++serials};
    try {
      selector.root = std::make_shared<const Node>(parse(expression));
    } catch (const Unsupported& error) {
      selector.fault = error.what();
      selector.unsupported = true;
    } catch (const Error& error) {
      selector.fault = error.what();
    }
    return selector;
  });
}

}  // namespace allot::kube::cel
