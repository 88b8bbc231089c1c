#pragma once

#include <set>
#include <vector>

#include "core/amounts.hpp"

namespace allot {

// The hardware threads that this process may run on.
std::vector<int> usable_cpus();

// The CPUs for a job; none if it may use all that are `usable`. One that reserves whole CPUs gets
// that many which no other has `taken`, those `near` its GPUs first. Any other gets all the near.
std::vector<int> choose_cpus(std::vector<int> usable, const std::set<int>& near,
                             const std::set<int>& taken, Millicores reserved);

inline bool is_whole(Millicores cpus) { return cpus.any() && cpus.value % 1000 == 0; }

}  // namespace allot
