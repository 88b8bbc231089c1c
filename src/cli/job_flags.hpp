#pragma once

#include "cli/command.hpp"
#include "spec/json.hpp"

namespace allot {

// Gives a command a flag for each job key, `--socket`, and a command after `--`.
Command with_job_flags(Command command);

// The job keys on the command line, checked.
Value job_from_flags(const Arguments& arguments);

// This process's environment, folder and umask, as the API's `submitter`.
Json this_submitter();

}  // namespace allot
