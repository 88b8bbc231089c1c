#include "kube/client/json_text.hpp"

#include <algorithm>
#include <string>

namespace allot::kube {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// Just past the string, object or array that begins at `start`; nowhere if it is cut short.
std::size_t end_of(std::string_view text, std::size_t start) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (letter == '\\') ++at;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if (letter == '}' || letter == ']') {
      --depth;
    }
    if (depth == 0 && !quoted) return at + 1;
  }
  return nowhere;
}

// The strings, objects and arrays directly inside an object or an array, keys included.
std::vector<std::string_view> parts_of(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 1; (at = text.find_first_of("\"{[", at)) != nowhere;) {
    const std::size_t end = end_of(text, at);
    if (end == nowhere) return {};
    parts.push_back(text.substr(at, end - at));
    at = end;
  }
  return parts;
}

}  // namespace

Page split_page(std::string_view list) {
  Page page;
  const std::vector<std::string_view> parts =
      parts_of(list.substr(std::min(list.find('{'), list.size())));
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const std::string_view key = parts[index - 1];
    const std::string_view value = parts[index];
    if (key == R"("metadata")" && value.starts_with('{')) page.metadata = value;
    if (key == R"("items")" && value.starts_with('[')) page.items = parts_of(value);
  }
  return page;
}

Document parse_object(std::string_view text) {
  constexpr std::string_view key = R"("managedFields":[)";
  const std::size_t found = text.find(key);
  if (found == nowhere) return Document(text);
  const std::size_t inside = found + key.size();
  const std::size_t end = end_of(text, inside - 1);
  if (end == nowhere) return Document(text);
  return Document(std::string(text.substr(0, inside)).append(text.substr(end - 1)));
}

}  // namespace allot::kube
