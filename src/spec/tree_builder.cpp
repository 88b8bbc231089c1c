#include "spec/tree_builder.hpp"

#include <algorithm>

#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// A list's items have its key only for messages, and there may be millions of them.
void set_key(Value& value, std::string_view key) {
  value.key = key;
  if (value.kind != Value::Kind::list) return;
  for (Value& item : value.items) set_key(item, key.substr(0, item_key_bytes));
}

std::size_t depth_of(const Value& value) {
  if (value.kind != Value::Kind::list && value.kind != Value::Kind::map) return 0;
  std::size_t below = 0;
  for (const Value& item : value.items) below = std::max(below, depth_of(item));
  return below + 1;
}

}  // namespace

TreeBuilder::TreeBuilder(const std::string& file)
    : file_(std::make_shared<std::string>(file)), root_{.origin = at(0)} {}

void TreeBuilder::fail(int line, const std::string& problem) const {
  throw InputError(at(line).prefix() + problem);
}

void TreeBuilder::fail_too_deep(int line) const {
  fail(line, "nested deeper than the limit of " + count_of(limits::nesting, "level"));
}

void TreeBuilder::fail_too_many(int line) const {
  fail(line, "more than the limit of " + count_of(limits::document_values, "value") +
                 "; give the jobs as CSV");
}

void TreeBuilder::check_depth(const Value& value, int line) const {
  if (open_.size() + depth_of(value) > limits::nesting) fail_too_deep(line);
}

void TreeBuilder::add(Value value) {
  if (++values_ > limits::document_values) fail_too_many(value.origin.line);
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
  if (open_.size() == limits::nesting) fail_too_deep(line);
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
