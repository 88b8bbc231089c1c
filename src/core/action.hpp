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

// Another size or place for a job that has sizes.
struct Redraw {
  JobId job = 0;
  std::size_t size = 0;
  Placement placement;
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
  std::size_t size = 0;  // of a claim that comes from a sketch
  std::vector<Redraw> redraws;
};

}  // namespace allot
