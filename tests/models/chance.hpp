#pragma once

#include <cstdlib>
#include <initializer_list>

#include "sim/fill.hpp"

namespace allot {

template <class T>
T pick(Dice& dice, std::initializer_list<T> choices) {
  return choices.begin()[dice.below(choices.size())];
}

inline bool one_in(Dice& dice, std::size_t odds) { return dice.below(odds) == 0; }

// How many seeds a random test runs. ALLOT_SEEDS overrides its own number.
inline std::uint64_t seeds_or(std::uint64_t usual) {
  const char* wanted = std::getenv("ALLOT_SEEDS");
  return wanted ? std::strtoull(wanted, nullptr, 10) : usual;
}

}  // namespace allot
