#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "spec/scenario.hpp"

namespace allot {

// Random choices that are the same with every standard library, as std::shuffle's are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::mt19937_64 engine_;
};

// Turns a scenario into the packing experiment of Weng et al. Nodes and jobs are shuffled, and jobs
// are dropped, or drawn again, until they ask for just under `percent` of the GPUs. They arrive one
// a second and never leave; one that does not fit at once is rejected.
void fill(Scenario& scenario, std::int64_t percent, std::uint64_t seed);

}  // namespace allot
