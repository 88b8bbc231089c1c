#pragma once

#include <cstdint>
#include <string>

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

}  // namespace allot
