#include "spec/tree_builder.hpp"

#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

void set_key(Value& value, const std::string& key) {
  value.key = key;
  if (value.kind != Value::Kind::list) return;
  for (Value& item : value.items) set_key(item, key);
}

}  // namespace

TreeBuilder::TreeBuilder(const std::string& file)
    : file_(std::make_shared<std::string>(file)), root_{.origin = at(0)} {}

void TreeBuilder::fail(int line, const std::string& problem) const {
  throw InputError(at(line).prefix() + problem);
}

void TreeBuilder::add(Value value) {
  if (++values_ > limits::document_values) {
    fail(value.origin.line, "more than the limit of " + count_of(limits::document_values, "value") +
                                "; give the jobs as CSV");
  }
  if (open_.empty()) {
    if (value.kind == Value::Kind::null) return;
    if (root_.kind != Value::Kind::null)
      fail(value.origin.line, "a second document; allot reads one a file");
    root_ = std::move(value);
  } else if (open_.back().value.kind == Value::Kind::list) {
    open_.back().value.items.push_back(std::move(value));
  } else {
    add_to_map(open_.back(), std::move(value));
  }
}

void TreeBuilder::open(Value::Kind kind, int line) {
  if (open_.size() == limits::nesting)
    fail(line, "nested deeper than the limit of " + count_of(limits::nesting, "level"));
  open_.push_back({{.kind = kind, .origin = at(line)}});
}

Value TreeBuilder::close() {
  Open done = std::move(open_.back());
  open_.pop_back();
  const bool several = done.merged.kind == Value::Kind::list;
  for (const Value& source : several ? done.merged.items : std::vector{done.merged}) {
    for (const Value& entry : source.as_map()) {
      if (done.keys.insert(entry.key).second) done.value.items.push_back(entry);
    }
  }
  return std::move(done.value);
}

void TreeBuilder::add_to_map(Open& map, Value value) {
  if (!map.key) {
    if (!map.keys.insert(value.as_text()).second) value.fail("is given twice as a key");
    map.key = std::move(value);
    return;
  }
  set_key(value, map.key->text);
  value.origin = map.key->origin;
  map.key.reset();
  Value& place = value.key == "<<" ? map.merged : map.value.items.emplace_back();
  place = std::move(value);
}

}  // namespace allot
