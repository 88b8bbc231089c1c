#pragma once

#include <optional>
#include <vector>

#include "adaptive_loads.hpp"

// The baselines of the experiments on sizing, deadlines and services. They share no code with the
// scheduler, promise nothing, and pay nothing for a change of size.
namespace allot {

// A spell on one GPU, or on part of it. Times are seconds.
struct Spell {
  std::size_t job = 0;
  std::size_t gpu = 0;
  int compute = 7;
  double from = 0;
  double until = 0;
};

// The compute slices of each instance of a GPU.
using Layout = std::vector<int>;

// Every way to cut an A100 that leaves no room for one more slice.
std::vector<Layout> full_layouts();
// The first half of the GPUs is cut one way for good, and the second another. Nothing is moved.
// Jobs that can be on time go first, the earliest deadline on the smallest free slice that meets
// it, and then the rest in turn on the largest. None if some job fits no slice.
std::optional<std::vector<Spell>> on_fixed_slices(const Scenario& scenario, const Layout& first,
                                                  const Layout& second);

enum class GangRule {
  fifo,         // in order, each at its recorded size
  edf,          // the earliest deadline gets the largest size that is left
  thrifty_edf,  // it gets the smallest that meets it; jobs that can no longer be on time are
                // dropped
};

// The share of the jobs that are on time.
double on_time_by(GangRule rule, const GangLoad& load);
// The same if each ran alone.
double on_time_alone(const GangLoad& load);

// The waits of all the services' requests on one pool of GPUs that are always on. Each goes where
// it can start soonest, and a change of model takes the service's `startup`.
std::vector<double> waits_on_a_pool(const Scenario& scenario, std::size_t gpus);

}  // namespace allot
