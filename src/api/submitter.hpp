#pragma once

#include "api/http.hpp"
#include "host/record.hpp"

namespace allot {

// Where a job comes from. `given` is what the request says of that; who it is never comes from it.
Submitter read_submitter(const Value& given, const Request& request);

}  // namespace allot
