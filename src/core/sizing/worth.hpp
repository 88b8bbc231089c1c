#pragma once

#include <optional>
#include <vector>

#include "core/sizing/sketch.hpp"

namespace allot {

// What sizes are worth, in speed, where one GPU that is used well gives 1.

// With `goal: saving`, what it costs to have something on a GPU. No speed makes up for it.
inline constexpr double cost_of_a_gpu = 1000;
// Less than this is not worth disturbing a job for.
inline constexpr double least_gain = 0.005;

// What one job would gain from each size that it may have in a sketch.
struct Appraisal {
  // By size, in a place that is new to it; none if it may not have that size so.
  std::vector<std::optional<double>> anew;
  std::optional<double> where_it_runs;
  double as_sketched = 0;  // it may always keep that
  bool gated = false;      // the queues may not let it grow together with others

  // A job that goes back to as many replicas as it runs with takes the same ones.
  std::optional<double> of_replicas(const Course& course, std::size_t size) const {
    return size == course.had && where_it_runs ? where_it_runs : anew[size];
  }
};

// No size is allowed that makes it finish after `target`. Besides speed, a size is worth much for
// bringing its queue nearer to its share.
Appraisal appraise(const Sketch& sketch, const Job& job, Time target);
// In a crowded cluster, a promise at a size that wastes GPUs would keep cheaper deadlines from
// being met. Such a job runs, and is promised once there is more room or it needs less.
bool is_thrifty_enough(const State& state, const Job& job, std::size_t size);
// The speed that the sketch adds and, with `goal: saving`, the GPUs that it empties.
double gain_of(const Sketch& sketch);

inline double in_gpus(GpuUnits gpus) { return gpus.real() / units_per_gpu.real(); }

}  // namespace allot
