#pragma once

#include <functional>
#include <string>
#include <vector>

#include "spec/scenario.hpp"

namespace allot {

// A packing experiment: jobs that arrive one a second and are dropped if they do not fit at once.
struct Workload {
  std::string name;
  std::function<Scenario(std::uint64_t seed)> make;
};

// One of openb's pod lists on its own nodes, to 130% load.
Workload published_workload(const std::string& data, const std::string& list);

struct Family {
  std::string name;
  std::vector<Workload> workloads;
};

// Other mixes, other nodes, mixes that change, and jobs that leave.
std::vector<Family> other_workloads(const std::string& data);

}  // namespace allot
