#pragma once

#include <string>

namespace allot {

// A line of `allot check`.
struct Diagnostic {
  std::string check;
  std::string status;  // ok, warn or fail
  std::string detail;
};

}  // namespace allot
