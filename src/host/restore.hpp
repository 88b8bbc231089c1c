#pragma once

#include <string>

#include "host/logbook.hpp"
#include "host/state_folder.hpp"

// Starting from a backup, or from any other copy of a state folder.

namespace allot {

// The name of the state in which a journal keeps the folder that its jobs run from.
inline constexpr const char* home_state = "home";

// How a journal came to be where a server finds it.
enum class Provenance {
  home,      // it has been served from here, or it is new
  copy,      // of a folder elsewhere, or that folder itself after a move
  backup,    // of a folder elsewhere
  restored,  // a backup, in the place of the folder that it was made of
};

inline bool is_backup(Provenance provenance) {
  return provenance == Provenance::backup || provenance == Provenance::restored;
}

// What a backup keeps as its `home_state`, given the original's.
std::string home_of_backup(const std::string& home);
// From the next commit on, the journal is at home in this folder.
Provenance take_in(Logbook& logbook, const std::string& state_folder);

// Kills the jobs of the folder that a backup has replaced, whose GPUs are about to be given out
// again. Their shepherds are waited for, since they would leave their results in this folder.
void end_replaced_jobs(const StateFolder& folder);

// Cuts a copied job's ties to its processes, cgroup and folders. The original may still have them,
// and ending the copy must leave them alone.
void disown(JobRecord& job);
bool is_disowned(const JobRecord& job);

}  // namespace allot
