#pragma once

#include <cstdint>
#include <string>

namespace allot {

// SQLite's `user_version`. It rises with each change that an older allot would misread, in the
// tables or in the JSON that they hold.
inline constexpr std::int64_t journal_format = 5;

// Throws std::runtime_error if `found` is newer than `known`.
void refuse_newer(const std::string& path, std::int64_t found, std::int64_t known);

// The same for a journal, if there is one, without changing or adding a file.
// REQUIRES: this process does not have it open, since closing a file drops all its locks on it.
void refuse_newer_journal(const std::string& path);

}  // namespace allot
