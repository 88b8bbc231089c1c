#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/placer.hpp"
#include "core/sizing/sketch.hpp"

namespace allot {

// Gives what no waiting job can use to the jobs that gain the most from it, first within their
// queues' shares. With `goal: saving` it empties GPUs instead. One of these serves one decision.
class Leftovers {
 public:
  // Something has changed on these nodes.
  explicit Leftovers(std::set<NodeId> changed) : changed_(std::move(changed)) {}

  // The next change that is worth its cost. The caller carries it out.
  std::optional<Sketch> next(const State& state, Placer& placer);

 private:
  struct Step {
    double gain = 0;  // for each GPU
    JobId job = 0;
    std::size_t size = 0;
  };

  std::optional<Sketch> recut(const State& state);
  std::optional<Sketch> add_replicas(const State& state, Placer& placer);
  std::optional<Step> best_step(const Sketch& sketch, JobId id) const;

  std::set<NodeId> changed_;
  std::map<JobId, std::size_t> out_of_reach_;  // the least size that each could not get
};

}  // namespace allot
