#pragma once

#include <cstdint>
#include <string>

#include "host/logbook.hpp"

namespace allot {

// What a backup has.
struct Backup {
  std::int64_t events = 0;
  std::int64_t jobs = 0;
  std::int64_t logs = 0;
  std::int64_t bytes = 0;
};

// Makes a new state folder with the journal as it is at one instant, whatever a server is doing to
// it. That folder appears whole or not at all. Throws InputError if either path will not do.
Backup back_up(const std::string& state_folder, const std::string& to, bool with_logs);

// Whether the journal is a backup or a copy that no server has opened in this folder yet. From the
// next commit on, it is at home here.
bool take_in_copy(Logbook& logbook, const std::string& state_folder);

// Cuts a copied job's ties to its processes, cgroup and folders. The original may still have them,
// and ending the copy must leave them alone.
void disown(JobRecord& job);
bool is_disowned(const JobRecord& job);

}  // namespace allot
