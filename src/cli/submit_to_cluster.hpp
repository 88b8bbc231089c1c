#pragma once

#include <vector>

#include "cli/command.hpp"

namespace allot {

// Creates a Kubernetes Job for each, with the user's own credentials, and prints their ids. `flags`
// are the job keys on the command line.
void submit_to_cluster(const Arguments& arguments, const std::vector<Value>& jobs,
                       const Value& flags);

}  // namespace allot
