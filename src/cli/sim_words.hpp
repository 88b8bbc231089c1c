#pragma once

#include "spec/json.hpp"

// What `allot sim` prints for people.
namespace allot {

void print_summary(const Json& summary);
// An answer to --why.
void print_why(const Json& answer);

}  // namespace allot
