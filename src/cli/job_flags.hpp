#pragma once

#include "cli/command.hpp"
#include "spec/json.hpp"

namespace allot {

struct JobKey;

Flag job_flag(const JobKey& key);
// Gives a command a flag for each job key, `--socket`, and a command after `--`.
Command with_job_flags(Command command);

// The job keys on the command line, checked.
Value job_from_flags(const Arguments& arguments);

// This process's environment, folder and umask, as the API's `submitter`.
Json this_submitter();

// Gives a job's dates their offsets, since the server may be in another time zone.
void pin_dates(Json& job);
// Says on standard error what the server has told of a job: its `deadline`, and its `offer`.
void print_notes(const std::string& label, const Json& told);

}  // namespace allot
