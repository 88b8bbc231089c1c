#include "spec/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::size_t bytes_of(const Value& value) {
  std::size_t bytes = sizeof value + value.key.size() + value.text.size();
  for (const Value& item : value.items) bytes += bytes_of(item);
  return bytes;
}

void set_key(Value& value, const std::string& key) {
  value.key = key;
  if (value.kind != Value::Kind::list) return;
  for (Value& item : value.items) set_key(item, key);
}

// Builds values from the parser's events. yaml-cpp's own tree accepts duplicate keys, ignores `<<`
// and has no bound on aliases.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(const std::string& file)
      : file_(std::make_shared<std::string>(printable(file))) {
    root_.origin = {file_};
  }

  Value take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.origin = at(mark)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add({.kind = Value::Kind::text, .text = text, .origin = at(mark)}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) fail(at(mark), "an alias stands inside its own anchor");
    add(copy_of(target->second), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  Origin at(const YAML::Mark& mark) const { return {file_, mark.line + 1}; }

 private:
  struct Open {
    Value value;
    YAML::anchor_t anchor;
    std::optional<Value> key;  // that waits for its value
    std::set<std::string> keys;
    Value merged;
  };

  [[noreturn]] static void fail(const Origin& origin, const std::string& problem) {
    throw InputError(origin.prefix() + problem);
  }

  Value copy_of(const Value& value) {
    copied_ += bytes_of(value);
    if (copied_ > limits::alias_bytes)
      fail(value.origin, "aliases expand past the limit of 256 MiB");
    return value;
  }

  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == limits::nesting) {
      fail(at(mark), fmt::format("nested deeper than the limit of {} levels", limits::nesting));
    }
    open_.push_back({{.kind = kind, .origin = at(mark)}, anchor});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    const bool several = done.merged.kind == Value::Kind::list;
    for (const Value& source : several ? done.merged.items : std::vector{done.merged}) {
      for (const Value& entry : source.as_map()) {
        if (done.keys.insert(entry.key).second) done.value.items.push_back(entry);
      }
    }
    add(std::move(done.value), done.anchor);
  }

  void add(Value value, YAML::anchor_t anchor) {
    if (++values_ > limits::yaml_values) {
      fail(value.origin, fmt::format("more than the limit of {} values; give the jobs as CSV",
                                     limits::yaml_values));
    }
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy_of(value);
    if (open_.empty()) {
      set_root(std::move(value));
    } else if (open_.back().value.kind == Value::Kind::list) {
      open_.back().value.items.push_back(std::move(value));
    } else {
      add_to_map(open_.back(), std::move(value));
    }
  }

  void set_root(Value value) {
    if (value.kind == Value::Kind::null) return;
    if (root_.kind != Value::Kind::null)
      fail(value.origin, "a second document; allot reads one a file");
    root_ = std::move(value);
  }

  static void add_to_map(Open& map, Value value) {
    if (!map.key) {
      if (!map.keys.insert(value.as_text()).second) value.fail("is given twice as a key");
      map.key = std::move(value);
      return;
    }
    set_key(value, map.key->text);
    value.origin = map.key->origin;
    map.key.reset();
    (value.key == "<<" ? map.merged : map.value.items.emplace_back()) = std::move(value);
  }

  std::shared_ptr<const std::string> file_;
  Value root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::size_t values_ = 0;
  std::size_t copied_ = 0;
};

}  // namespace

Value parse_yaml(const std::string& text, const std::string& file) {
  std::istringstream stream(text);
  Builder builder(file);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError(builder.at(error.mark).prefix() + "not valid YAML: " + printable(error.msg));
  }
  return builder.take();
}

}  // namespace allot
