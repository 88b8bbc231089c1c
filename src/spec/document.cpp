#include "spec/document.hpp"

#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/node/node.h>
#include <yaml-cpp/parser.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "spec/footprint.hpp"
#include "spec/text.hpp"
#include "spec/tree_builder.hpp"

namespace allot {
namespace {

// yaml-cpp reads all of a list or map in brackets before it reports any of it, and keeps some 200
// bytes for each mark in it. This feeds it the text, and stops it when it is too far ahead.
class YamlFeed final : public std::streambuf {
 public:
  YamlFeed(const TreeBuilder& tree, const std::string& text) : tree_(&tree), rest_(text) {}

  void caught_up() { ahead_ = {}; }

 protected:
  int_type underflow() override {
    if (rest_.empty()) return traits_type::eof();
    const std::size_t size = rest_.copy(chunk_.data(), chunk_.size());
    for (const char letter : rest_.substr(0, size)) count(letter);
    rest_.remove_prefix(size);
    setg(chunk_.data(), chunk_.data(), chunk_.data() + size);
    // These counts take in what stands between quotes too, so they leave much room.
    if (ahead_.brackets > 100'000) tree_->fail_too_deep(line_);
    if (ahead_.commas > limits::document_values || ahead_.marks > 3 * limits::document_values)
      tree_->fail_too_many(line_);
    return traits_type::to_int_type(chunk_[0]);
  }

 private:
  struct Ahead {
    std::int64_t brackets = 0;  // that are open
    std::size_t commas = 0;
    std::size_t marks = 0;
  };

  void count(char letter) {
    if (letter == '\n') ++line_;
    if (letter == '[' || letter == '{') ++ahead_.brackets;
    if (letter == ']' || letter == '}') --ahead_.brackets;
    if (letter == ',') ++ahead_.commas;
    if (std::string_view("[{:?&*!\"'").find(letter) != std::string_view::npos) ++ahead_.marks;
  }

  const TreeBuilder* tree_;
  std::string_view rest_;
  std::array<char, 4096> chunk_{};
  Ahead ahead_;
  int line_ = 1;
};

class YamlEvents final : public YAML::EventHandler {
 public:
  YamlEvents(TreeBuilder& tree, YamlFeed& feed, std::size_t alias_bytes)
      : tree_(&tree), feed_(&feed), alias_bytes_(alias_bytes) {}

  // At a mark that can begin nothing, yaml-cpp reports one empty document after another for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      tree_->fail(mark.line + 1, "not valid YAML: a comma or another mark is out of place");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.origin = tree_->at(mark.line + 1)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add({.kind = Value::Kind::text, .text = text, .origin = tree_->at(mark.line + 1)}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end())
      tree_->fail(mark.line + 1, "an alias stands inside its own anchor");
    feed_->caught_up();
    tree_->check_depth(target->second, mark.line + 1);
    tree_->add(copy_of(target->second));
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

 private:
  Value copy_of(const Value& value) {
    copied_ += footprint_of(value);
    if (copied_ > alias_bytes_) {
      tree_->fail(value.origin.line, "aliases expand past the limit of " +
                                         std::to_string(alias_bytes_ >> 20) + " MiB");
    }
    return value;
  }

  void add(Value value, YAML::anchor_t anchor) {
    feed_->caught_up();
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy_of(value);
    tree_->add(std::move(value));
  }

  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    tree_->open(kind, mark.line + 1);
    open_anchors_.push_back(anchor);
  }

  void close() {
    add(tree_->close(), open_anchors_.back());
    open_anchors_.pop_back();
  }

  TreeBuilder* tree_;
  YamlFeed* feed_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::vector<YAML::anchor_t> open_anchors_;
  std::size_t alias_bytes_;
  std::size_t copied_ = 0;
  int document_start_ = -1;
};

// JSON is nearly YAML, but yaml-cpp refuses its escapes for characters such as emoji.
class JsonEvents final : public nlohmann::json::json_sax_t {
 public:
  JsonEvents(TreeBuilder& tree, const std::string& text)
      : tree_(&tree), text_(text), stream_(text) {}

  void parse() { nlohmann::json::sax_parse(stream_, this); }

  bool null() override { return add({.origin = tree_->at(line())}); }
  bool boolean(bool value) override { return add_text(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return add_text(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return add_text(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return add_text(text); }
  bool string(std::string& text) override { return add_text(text); }
  bool key(std::string& text) override { return add_text(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }  // no JSON text has any
  bool start_object(std::size_t /*size*/) override { return open(Value::Kind::map); }
  bool start_array(std::size_t /*size*/) override { return open(Value::Kind::list); }
  bool end_object() override { return add(tree_->close()); }
  bool end_array() override { return add(tree_->close()); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // It quotes the last token, which may be most of the file.
    const std::string message = printable(std::string_view(error.what()).substr(0, 400));
    tree_->fail(line_at(position), "not valid JSON: " + message.substr(message.find(": ") + 2));
  }

 private:
  // The line of the last character that the parser has read.
  int line() {
    return line_at(
        static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)));
  }

  int line_at(std::size_t position) {
    for (; counted_ + 1 < std::min(position, text_.size()); ++counted_)
      line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool add(Value value) {
    tree_->add(std::move(value));
    return true;
  }

  bool add_text(std::string text) {
    return add({.kind = Value::Kind::text, .text = std::move(text), .origin = tree_->at(line())});
  }

  bool open(Value::Kind kind) {
    tree_->open(kind, line());
    return true;
  }

  TreeBuilder* tree_;
  std::string_view text_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  int line_ = 1;
};

// yaml-cpp's messages do not name these two causes, and an editor does not show them.
std::string invisible_fault(const std::string& text, int last_line) {
  std::istringstream stream(text);
  std::string line;
  for (int number = 1; number <= last_line && std::getline(stream, line); ++number) {
    const std::string where = "; line " + std::to_string(number);
    if (!trim(line).empty() && line.find('\t') < line.find_first_not_of(" \t"))
      return where + " is indented with a tab, where YAML takes only spaces";
    if (line.find(":\xc2\xa0") != std::string::npos)
      return where + " has a no-break space after a colon, where YAML takes only a plain one";
  }
  return "";
}

// YAML allows a blank line to hold tabs, as editors leave them, but yaml-cpp does not.
void blank_out_lone_tabs(std::string& text) {
  for (std::size_t at = text.find("\n\t"); at != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_not_of(" \t\r", at + 1), text.size());
    if (end == text.size() || text[end] == '\n')
      std::fill(text.data() + at + 1, text.data() + end, ' ');
    at = text.find("\n\t", end);
  }
}

}  // namespace

Value read_document(const std::string& path) {
  std::string text = read_input_file(path);
  // To yaml-cpp a lone CR ends no line, so one comment would hide the whole file.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  blank_out_lone_tabs(text);
  if (!lower(path).ends_with(".json")) return parse_yaml(text, path);
  TreeBuilder tree(path);
  JsonEvents(tree, text).parse();
  return tree.take();
}

Value parse_yaml(const std::string& text, const std::string& file, std::size_t alias_bytes) {
  TreeBuilder tree(file);
  YamlFeed feed(tree, text);
  std::istream stream(&feed);
  YamlEvents events(tree, feed, alias_bytes);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    const int line = error.mark.line + 1;
    tree.fail(line, "not valid YAML: " + error.msg + invisible_fault(text, line));
  }
  return tree.take();
}

}  // namespace allot
