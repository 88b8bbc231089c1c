#include "spec/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "spec/document.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/tree_builder.hpp"

namespace allot {
namespace {

constexpr std::ptrdiff_t most_items = 1'000'000;

void set_origin(Value& value, const Origin& origin) {
  value.origin = origin;
  for (Value& item : value.items) set_origin(item, origin);
}

}  // namespace

std::vector<Value> items_of(const Value& value, std::string_view separators) {
  const std::span parts =
      value.kind == Value::Kind::list ? std::span(value.items) : std::span(&value, 1);
  const auto separates = [&](char letter) { return separators.find(letter) != std::string::npos; };
  std::ptrdiff_t count = 0;
  for (const Value& part : parts) count += 1 + std::ranges::count_if(part.as_text(), separates);
  if (count > most_items)
    value.fail(fmt::format("has more than the limit of {} items", most_items));

  std::vector<Value> items;
  for (const Value& part : parts) {
    const std::string key = part.key.substr(0, item_key_bytes);
    for (std::string& piece : split(part.text, separators))
      items.push_back({part.kind, key, std::move(piece), {}, part.origin});
  }
  return items;
}

std::pair<std::string, std::string> read_pair(const Value& item) {
  const std::size_t equals = item.as_text().find('=');
  if (equals == 0 || equals == std::string::npos) item.fail("is not of the form NAME=value");
  return {item.text.substr(0, equals), item.text.substr(equals + 1)};
}

std::string read_name(const Value& value) {
  const std::string_view name = trim(value.as_text());
  if (name.empty()) value.fail("must not be empty");
  if (name.size() > limits::name_bytes) {
    value.fail(fmt::format("is longer than the limit of {} bytes", limits::name_bytes));
  }
  if (!is_utf8(name)) value.fail("is not UTF-8 text");
  return std::string(name);
}

Labels read_labels(const Value& value) {
  Labels labels;
  if (value.kind == Value::Kind::map) {
    for (const Value& entry : value.items) labels[entry.key] = read_name(entry);
    return labels;
  }
  for (const Value& item : items_of(value, "|,")) {
    read_name(item);
    const auto [label, wanted] = read_pair(item);
    if (trim(wanted).empty()) item.fail("gives the label no value");
    if (!labels.emplace(trim(label), trim(wanted)).second) item.fail("names a label twice");
  }
  return labels;
}

std::vector<std::string> read_names(const Value& value) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Value& item : items_of(value, "|,")) {
    if (seen.insert(item.text).second) names.push_back(read_name(item));
  }
  return names;
}

bool read_boolean(const Value& value) {
  const std::string word = lower(trim(value.as_text()));
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  value.fail("is neither true nor false");
}

Value read_nested(const Value& value) {
  if (value.kind != Value::Kind::text) return value;
  Value nested;
  try {
    nested = parse_yaml(value.as_text(), "line", limits::nested_alias_bytes);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    value.fail(fmt::format("cannot be read:{}", message.substr(message.find(": ") + 1)));
  }
  // The keys inside a flag's value are not flags, so its name stands where a file's would.
  set_origin(nested, value.origin.flag ? Origin{std::make_shared<std::string>("--" + value.key)}
                                       : value.origin);
  nested.key = value.key;
  nested.origin = value.origin;
  return nested;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  // A replay may have millions of names, and a hint is not worth minutes.
  const std::span some = std::span(candidates).first(std::min(candidates.size(), limits::queues));
  // Names come in any case, and `nearest` compares with lower case.
  std::vector<std::string> lowered(some.size());
  std::ranges::transform(some, lowered.begin(), lower);
  const auto at = std::ranges::find(lowered, nearest(word, lowered)) - lowered.begin();
  return "did you mean " + in_quotes(candidates[static_cast<std::size_t>(at)]) + "?";
}

}  // namespace allot
