#pragma once

#include "cli/command.hpp"

namespace allot {

// `allot serve --kubernetes`
int serve_cluster(const Arguments& arguments);

}  // namespace allot
