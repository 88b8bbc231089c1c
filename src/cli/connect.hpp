#pragma once

#include <set>
#include <string>

#include "api/client.hpp"
#include "cli/command.hpp"

namespace allot {

// How long a command that waits for a job outlasts its server's absence.
inline constexpr int restart_patience_seconds = 60;

Flag socket_flag();
// --socket, else ALLOT_SOCKET, else the one in the user's default state folder.
std::string own_socket(const Arguments& arguments);
// The server at ALLOT_SERVER unless there is a --socket. Else that at `own_socket` or, if none was
// named and the user has none, the system's.
Client connect(const Arguments& arguments);

// The operand of a command that takes one job, or up to `most`.
Operands job_ids(std::size_t most = 1);
// "/v1/jobs/12", from an id as typed.
std::string job_path(const std::string& id);
// The paths of all the operands, once each is known to be a job.
std::vector<std::string> existing_jobs(const Client& client, const Arguments& arguments);

// The name that was typed, and those of the queues below it.
std::set<std::string> queues_from(const Client& client, const Value& queue);

}  // namespace allot
