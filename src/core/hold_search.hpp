#pragma once

#include <span>

#include "core/state.hpp"

namespace allot {

// Whether such a job needs more GPUs than every holder whose hardware it could use.
bool may_hold_a_place(const State& state, const Form& form);

struct HoldAttempt {
  std::optional<Hold> hold;  // a new one, or its own with something added
  bool searched = false;     // it took work to find that there is none
};

// What a job that has waited long, and cannot start, may hold beyond what it does.
HoldAttempt find_hold(const State& state, const Job& job);

// The hold at its best place, now that these nodes have changed; none if it has no place left.
std::optional<Hold> reconsider(const State& state, const Hold& hold,
                               std::span<const NodeId> changed);
// Whether a change at a node that it does not hold could give it a better place.
bool could_improve(const State& state, const Hold& hold, NodeId node);

}  // namespace allot
