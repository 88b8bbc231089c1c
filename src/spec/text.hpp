#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

// Without the spaces around it, no-break ones included.
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
// The pieces between any of the separators, trimmed. Empty ones are dropped.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// "a, b and 3 more", if there are more than `most`.
std::string join_at_most(std::vector<std::string> parts, std::size_t most);
// REQUIRES: `from` is not empty.
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// Nothing unless all of the text is one, in decimal and with no sign but a minus.
std::optional<std::int64_t> parse_integer(std::string_view text);
// "1 GPU", "2 GPUs".
std::string count_of(long long count, std::string_view noun);

bool is_utf8(std::string_view text);
// Safe for a terminal: control characters and stray bytes are written as escapes.
std::string printable(std::string_view text);
// Printable, in quotes, and cut short if long.
std::string in_quotes(std::string_view text);

// The candidate that takes the fewest edits to reach. REQUIRES: there is one.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace allot
