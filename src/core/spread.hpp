#pragma once

#include <functional>
#include <vector>

namespace allot {

// Something that takes up to `slots` of what is to be placed: a node's replicas, or one GPU.
struct Lot {
  std::size_t id = 0;
  int slots = 0;
};

// Nested sets of lots, such as zones and racks, or NVLink islands and NUMA nodes.
struct Levels {
  std::size_t count = 0;
  // The set that a lot is in at a level, where level 0 is the widest. A negative one is its own.
  std::function<int(std::size_t level, std::size_t id)> domain;
};

// Takes `wanted` slots from as few domains as possible at each level, then from as few lots. Where
// several domains would do, the fullest is taken, which keeps the emptier for larger jobs. Further
// ties go to the earlier lot.
// REQUIRES: there are that many.
std::vector<Lot> spread(const std::vector<Lot>& lots, int wanted, const Levels& levels);

}  // namespace allot
