#include "core/plan.hpp"

#include <array>

namespace allot {

const char* to_string(Rule rule) {
  return std::array{"reclaim",     "fair-share", "priority", "turn", "hold",
                    "reservation", "deadline",   "spare",    "hours"}
      .at(static_cast<std::size_t>(rule));
}

const char* to_string(Risk risk) {
  return std::array{"estimate", "hardware", "delay", "displaced"}.at(
      static_cast<std::size_t>(risk));
}

}  // namespace allot
