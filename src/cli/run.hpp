#pragma once

#include "api/client.hpp"

namespace allot {

// Submits a job, whose keys come with their `submitter`, and runs it in this terminal. Returns the
// status to exit with.
int run_attached(const Client& client, Json keys);

}  // namespace allot
