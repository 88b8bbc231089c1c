#pragma once

#include <string>

#include "host/logbook.hpp"

// Starting from a backup, or from any other copy of a state folder.

namespace allot {

// The name of the state in which a journal keeps the folder that its jobs run from.
inline constexpr const char* home_state = "home";

// Whether the journal is a backup or a copy that no server has opened in this folder yet. From the
// next commit on, it is at home here.
bool take_in_copy(Logbook& logbook, const std::string& state_folder);

// Cuts a copied job's ties to its processes, cgroup and folders. The original may still have them,
// and ending the copy must leave them alone.
void disown(JobRecord& job);
bool is_disowned(const JobRecord& job);

}  // namespace allot
