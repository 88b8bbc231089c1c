#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Enough of a POSIX shell's syntax to put a variable anywhere in a script.

namespace allot {

// Which of a command's words a shell will read as its script, as in `env A=1 bash -ec SCRIPT`.
std::vector<bool> scripts_in(const std::vector<std::string>& command);

enum class Quoting : std::uint8_t {
  none,
  single,     // '...'
  escaping,   // $'...'
  expanding,  // "...", arithmetic, or a here-document
  verbatim,   // a here-document whose delimiter is quoted, where nothing is expanded
  comment,
};

// That of each of the script's bytes.
std::vector<Quoting> quoting_in(std::string_view script);

// The variable's value as one word, or as a part of one.
std::string shell_reference(const std::string& variable, Quoting quoting);

}  // namespace allot
