#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

// What is known of a process that the driver lists. Nothing here touches its memory, which would
// wait for as long as the process is stuck in the driver.

namespace allot {

struct ProcessFacts {
  std::string name;  // at most 15 characters, of its own choosing
  uid_t user = 0;
  dev_t terminal = 0;
  bool ending = false;
};

std::optional<ProcessFacts> facts_of(pid_t pid);
// The driver lists a process until it has cleaned up after it.
bool has_ended(pid_t pid);
// The path of its executable; empty if that is not this user's to see.
std::string program_of(pid_t pid);
// Remembered, because it is asked at every poll and a directory service may be slow.
const std::string& remembered_user_name(uid_t user);
// Writes a line to the process's terminal, if it has one that is its user's. It never waits.
void write_to_terminal(const ProcessFacts& process, const std::string& line);

}  // namespace allot
