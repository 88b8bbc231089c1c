#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

// Bad input. The message names the cause, and the program exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where a value was written. With no file and no flag it came through the API.
struct Origin {
  std::shared_ptr<const std::string> file;
  int line = 0;
  bool flag = false;

  // "jobs.csv:3: ", to put before a message.
  std::string prefix() const;
};

// Input as it was written. YAML, JSON, CSV rows and flags all become this, so that each key has one
// reader and every error can name its place.
struct Value {
  enum class Kind { null, text, list, map };

  Kind kind = Kind::null;
  std::string key;  // in its map; a list's items have the list's
  std::string text;
  std::vector<Value> items;
  Origin origin;

  static Value of_flag(std::string key, std::string text);

  const Value* find(std::string_view wanted) const;

  // Throws `jobs.csv:3: gpus: "1.5" <problem>`.
  [[noreturn]] void fail(std::string_view problem) const;
  // Throws `job.yaml:3: key: <problem>`, for one of this map's keys that does not go with the rest.
  [[noreturn]] void fail_at(std::string wrong, std::string_view problem) const;
  // Throws for a key that is none of `known`, and suggests the nearest.
  [[noreturn]] void fail_unknown(const std::vector<std::string>& known) const;
  // Throws for a key that is valid elsewhere, and that allot would not honour. It shows no value.
  [[noreturn]] void fail_unsupported() const;
  // Throws unless this is a map of `known` keys.
  void check_keys(const std::vector<std::string>& known) const;

  // These throw if the value is of another kind. Null is an empty list or map.
  const std::string& as_text() const;
  const std::vector<Value>& as_list() const;
  const std::vector<Value>& as_map() const;
};

// A key of a map, unless it is absent or empty.
const Value* stated(const Value& map, std::string_view key);
std::vector<std::string> stated_keys(const Value& map);

// The text of an input file, without a byte-order mark. It must be UTF-8.
std::string read_input_file(const std::string& path);

}  // namespace allot
