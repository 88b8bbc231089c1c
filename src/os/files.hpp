#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

// The whole file; nothing if it is absent or unreadable, as /proc's files often become.
std::optional<std::string> try_read_file(const std::string& path);
// Creates or replaces a file that only its owner can read.
void write_file(const std::string& path, std::string_view bytes);
void sync_path(const std::string& path);
// What is in a folder, as far as it can be listed.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);
// Makes a folder and its parents. One that it makes at `path` is open to its owner alone.
void make_private_folder(const std::string& path);
// Whether it is a folder, not a link to one, and only this user can change it.
bool is_own_folder(const std::string& path);
// Lets all users reach what is in a folder, if they know its name and it is open to them.
void let_others_through(const std::string& folder);

}  // namespace allot
