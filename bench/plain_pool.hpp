#pragma once

#include <cstdint>
#include <vector>

#include "spec/job.hpp"

// The baselines for sharing: a plain simulator that has no code in common with the scheduler.
//
// Its nodes have 8 GPUs each. It gives out whole GPUs only, so a fraction takes one, and it ignores
// every other request. Each replica goes on the fullest node that has room, the first such among
// equals. Within an instant jobs finish, then arrive in file order, then start. None is evicted.
namespace allot {

inline constexpr std::int64_t plain_node_gpus = 8;

enum class Discipline {
  fifo,             // the oldest waiting job blocks all others until it fits
  oldest_that_fits  // a job that does not fit is passed over
};

// When each job starts. Throws if one never ends, or cannot run on that many nodes.
std::vector<Time> plain_starts(const std::vector<JobSpec>& jobs, std::int64_t nodes,
                               Discipline discipline);

}  // namespace allot
