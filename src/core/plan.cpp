#include "core/plan.hpp"

#include <array>

namespace allot {

const char* to_string(Rule rule) {
  return std::array{"reclaim", "fair-share", "priority", "turn", "hold", "reservation"}.at(
      static_cast<std::size_t>(rule));
}

}  // namespace allot
