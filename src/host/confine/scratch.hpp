#pragma once

#include <string>

#include "core/amounts.hpp"
#include "os/account.hpp"

namespace allot {

// Folders for a job to write in. Each is in one that only the server can change, so a job cannot
// make its name lead elsewhere. All of these may be slow.

// Makes it, if it is not there. Throws std::system_error.
void make_owned_folder(const std::string& folder, const Account& owner);

// Makes `folder`, with one for each replica in it, named by rank. Returns whether it is a file
// system that holds exactly `size`; that takes root, loop devices and mkfs.ext4.
bool make_scratch(const std::string& folder, std::size_t replicas, Mib size, const Account& owner);

// Removes either kind, and follows no link or mount in it.
void remove_folder(const std::string& folder);

}  // namespace allot
