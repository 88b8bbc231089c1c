#pragma once

#include <vector>

#include "api/client.hpp"

namespace allot {

// Cancels none of them unless all exist.
void cancel_jobs(const Client& client, const std::vector<std::string>& ids);

}  // namespace allot
