#pragma once

#include <vector>

#include "spec/job.hpp"

namespace allot {

// The job key `roles`: a list of maps, or the YAML text of one.
std::vector<Role> read_roles(const Value& value);
Json roles_to_json(const std::vector<Role>& roles);

}  // namespace allot
