#pragma once

#include <optional>
#include <vector>

#include "core/hold.hpp"
#include "core/plan.hpp"

namespace allot {

struct Victim {
  JobId job = 0;
  Rule rule = Rule::reclaim;
  Placement keeps;  // nothing, unless it only shrinks
};

// What a waiting job does when it is its turn.
struct Action {
  enum class Kind { start, claim, hold };

  Kind kind = Kind::start;
  JobId job = 0;
  Charge charge;
  Placement placement;
  std::vector<Victim> victims;
  Hold hold;
};

}  // namespace allot
