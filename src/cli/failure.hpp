#pragma once

#include <string>
#include <vector>

#include "api/client.hpp"

namespace allot {

// The last lines of a failed job's log, also during the pause before its retry. There are none for
// any other job, or if the caller may not read them. `view` is an answer of `show` or `why`.
std::vector<std::string> log_tail(const Client& client, const Json& view);
// The same under a heading, ready to print.
std::vector<std::string> quoted_log(const std::vector<std::string>& tail);

// As `state_sentence`, but a failure also has its stage: "job 3 (train) failed in startup: ...".
std::string staged_sentence(const Json& view, const Json& reason);

// What to do about the tasks of a failed array; empty for any other job.
std::string advice_on_tasks(const Json& job);

}  // namespace allot
