#include "spec/value.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "os/fd.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::string label_of(const Value& value) {
  if (value.key.size() > limits::name_bytes) return in_quotes(value.key);
  if (!value.origin.flag) return printable(value.key);
  std::string flag = "--" + value.key;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string shown(const Value& value) {
  if (value.kind == Value::Kind::text) return in_quotes(value.text);
  if (value.kind == Value::Kind::null) return "an empty value";
  return value.kind == Value::Kind::list ? "this list" : "this map";
}

}  // namespace

std::string Origin::prefix() const {
  if (!file) return "";
  return line > 0 ? fmt::format("{}:{}: ", *file, line) : *file + ": ";
}

Value Value::of_flag(std::string key, std::string text) {
  return {Kind::text, std::move(key), std::move(text), {}, {.flag = true}};
}

const Value* Value::find(std::string_view wanted) const {
  const auto entry = std::ranges::find(as_map(), wanted, &Value::key);
  return entry == items.end() ? nullptr : &*entry;
}

void Value::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}{}{}{} {}", origin.prefix(), label_of(*this),
                               key.empty() ? "" : ": ", shown(*this), problem));
}

void Value::fail_at(std::string wrong, std::string_view problem) const {
  const Value* own = kind == Kind::map ? find(wrong) : nullptr;
  const Value place{Kind::null, std::move(wrong), "", {}, own ? own->origin : origin};
  throw InputError(fmt::format("{}{}: {}", place.origin.prefix(), label_of(place), problem));
}

void Value::fail_unknown(const std::vector<std::string>& known) const {
  if (key.find("\xc2\xa0") != std::string::npos) {
    throw InputError(fmt::format("{}unknown key {}: it has a no-break space; type a plain one",
                                 origin.prefix(), in_quotes(key)));
  }
  throw InputError(
      fmt::format("{}unknown key {}{}; did you mean \"{}\"?", origin.prefix(), in_quotes(key),
                  kind == Kind::text ? " with value " + shown(*this) : "", nearest(key, known)));
}

void Value::fail_unsupported() const {
  throw InputError(fmt::format("{}{} is not supported by this version of allot", origin.prefix(),
                               label_of(*this)));
}

void Value::check_keys(const std::vector<std::string>& known) const {
  for (const Value& entry : as_map()) {
    if (std::ranges::count(known, entry.key) == 0) entry.fail_unknown(known);
  }
}

const std::string& Value::as_text() const {
  if (kind == Kind::null) fail("is not allowed here");
  if (kind != Kind::text) fail("is not a single value");
  if (text.find('\0') != std::string::npos) fail("holds a NUL character");
  return text;
}

const std::vector<Value>& Value::as_list() const {
  if (kind != Kind::list && kind != Kind::null) fail("is not a list");
  return items;
}

const std::vector<Value>& Value::as_map() const {
  if (kind != Kind::map && kind != Kind::null) fail("is not a map of `key: value` pairs");
  return items;
}

const Value* stated(const Value& map, std::string_view key) {
  const Value* value = map.find(key);
  return value && value->kind != Value::Kind::null ? value : nullptr;
}

std::vector<std::string> stated_keys(const Value& map) {
  std::vector<std::string> keys;
  for (const Value& entry : map.as_map()) {
    if (entry.kind != Value::Kind::null) keys.push_back(entry.key);
  }
  return keys;
}

namespace {

bool is_text(std::string_view bytes) {
  return is_utf8(bytes) && bytes.find('\0') == std::string::npos;
}

// By halving, since a file may have millions of lines.
std::int64_t first_line_that_is_no_text(std::string_view bytes) {
  std::string_view suspect = bytes;
  while (true) {
    std::size_t cut = suspect.substr(0, suspect.size() / 2).rfind('\n');
    if (cut == std::string::npos) cut = suspect.find('\n');
    if (cut == std::string::npos) return 1 + std::count(bytes.begin(), suspect.begin(), '\n');
    suspect = is_text(suspect.substr(0, cut)) ? suspect.substr(cut + 1) : suspect.substr(0, cut);
  }
}

}  // namespace

std::string read_input_file(const std::string& path) {
  std::string text;
  try {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
    text = read_up_to(file.get(), limits::file_bytes + 1, path);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  if (text.size() > limits::file_bytes) {
    throw InputError(
        fmt::format("{}: larger than the limit of {} MiB", path, limits::file_bytes >> 20));
  }
  if (!is_text(text)) {
    throw InputError(fmt::format(
        "{}: not UTF-8 text, from line {}; save it as UTF-8 (in a spreadsheet: \"CSV UTF-8\")",
        path, first_line_that_is_no_text(text)));
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (text.starts_with(mark)) text.erase(0, mark.size());
  return text;
}

}  // namespace allot
