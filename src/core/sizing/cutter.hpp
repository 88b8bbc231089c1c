#pragma once

#include <optional>
#include <queue>

#include "core/sizing/sketch.hpp"

namespace allot {

// Takes replicas from jobs that have more than they need, where that costs the least.
class Cutter {
 public:
  // Whose replicas it takes: only those of the taker's queue, also what others have above their
  // shares, or anybody's.
  enum class Reach { own_queue, above_shares, all };

  // For a job that waits or is to grow.
  Cutter(const Sketch& sketch, const Job& taker, Reach reach);

  // Makes the next cut, if there is one that costs less than this for each GPU.
  bool cut(Sketch& sketch, double most_price);
  // Gives back all that the taker, which is in the sketch by now, did not need.
  void spare(Sketch& sketch) const;

  struct Cut {
    double price = 0;
    JobId job = 0;
    std::size_t size = 0;

    auto operator<=>(const Cut&) const = default;
  };

 private:
  std::optional<Cut> best_cut(const Sketch& sketch, JobId id) const;

  const Job* taker_;
  Reach reach_;
  std::priority_queue<Cut, std::vector<Cut>, std::greater<>> cuts_;
  std::vector<JobId> made_;
};

// The least that any cut costs for each GPU.
double cheapest_cut(const Sketch& sketch);
// Leaves the job that many of its replicas: those where it runs, on the nodes that are hardest to
// clear.
void shrink(Sketch& sketch, JobId id, std::size_t size);

}  // namespace allot
