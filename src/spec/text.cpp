#include "spec/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

namespace allot {
namespace {

// Edits are insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& best = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                       edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        best = std::min(best, edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t to = std::min(text.find_first_of(separators, from), text.size());
    const std::string_view piece = trim(text.substr(from, to - from));
    if (!piece.empty()) pieces.emplace_back(piece);
    from = to + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string join_at_most(std::vector<std::string> parts, std::size_t most) {
  const std::size_t all = parts.size();
  if (all <= most) return join(parts, ", ");
  parts.resize(most);
  return fmt::format("{} and {} more", join(parts, ", "), all - most);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string count_of(long long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_utf8(std::string_view text) {
  try {
    nlohmann::json(text).dump();
    return true;
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

std::string printable(std::string_view text) {
  const bool utf8 = is_utf8(text);
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (utf8 && byte == 0xc2 && static_cast<unsigned char>(text[at + 1]) < 0xa0) {
      shown += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++at]));  // C1 controls
    } else if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && !utf8)) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t most = 200;
  return '"' + printable(text.substr(0, most)) + (text.size() > most ? "...\"" : "\"");
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string typed = lower(word.substr(0, 64));
  return std::ranges::min(candidates, {}, [&](const std::string& candidate) {
    // "mem" is nearer to "memory" than to "name", whatever the count of edits says.
    const bool part =
        typed.size() > 2 && (candidate.find(typed) != std::string::npos ||
                             (candidate.size() > 2 && typed.find(candidate) != std::string::npos));
    const std::size_t edits = edit_distance(typed, candidate);
    return std::pair(edits > 1 && !part, edits);
  });
}

}  // namespace allot
