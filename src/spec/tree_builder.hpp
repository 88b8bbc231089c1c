#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot {

// How much of a list's key each of its items is given.
inline constexpr std::size_t item_key_bytes = 39;

// Builds a document's values from a parser's events, and holds it to the limits. The libraries'
// own trees forget lines, accept a key twice, and ignore YAML's `<<`.
class TreeBuilder {
 public:
  explicit TreeBuilder(const std::string& file);

  Origin at(int line) const { return {file_, line}; }
  [[noreturn]] void fail(int line, const std::string& problem) const;
  [[noreturn]] void fail_too_deep(int line) const;
  [[noreturn]] void fail_too_many(int line) const;
  // Throws if a value that was made elsewhere would nest too deep here.
  void check_depth(const Value& value, int line) const;

  // In a map, keys and values are added in turn.
  void add(Value value);
  void open(Value::Kind kind, int line);
  // Returns the finished list or map, for the caller to add.
  Value close();

  Value take() { return std::move(root_); }

 private:
  struct Open {
    Value value;
    std::optional<Value> key;  // that waits for its value
    std::set<std::string> keys;
    Value merged;
  };

  static void add_to_map(Open& map, Value value);

  std::shared_ptr<const std::string> file_;
  Value root_;
  std::vector<Open> open_;
  std::size_t values_ = 0;
};

}  // namespace allot
