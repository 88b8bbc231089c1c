#pragma once

#include <optional>
#include <vector>

#include "core/cluster.hpp"

namespace allot {

// All of a GPU, as a set of memory slices.
inline constexpr Slices all_slices = 0xFF;

// One way for a job to sit on a GPU.
struct Berth {
  Slices taken = 0;
  double worth = 0;
  std::size_t size = 0;
  int start = 0;
};
using Berths = std::vector<Berth>;

// The best ways to cut one GPU for some jobs, one for each set of slices that they could take.
class Layouts {
 public:
  struct Best {
    double worth = 0;
    std::size_t cut = 0;
    const Berth* newcomer = nullptr;
  };

  // Others have the `fixed` slices. Having anything on the GPU costs `rent`.
  Layouts(Slices fixed, double rent) : rent_(rent), cuts_{{fixed}} {}

  // One more job, which must get one of these.
  void add(const Berths& berths);
  // None if the jobs do not fit together.
  std::optional<Best> best() const;
  std::optional<Best> best_with(const Berths& newcomer) const;
  // What each job that was added gets, in that order.
  Berths berths_of(const Best& best) const;

  // What a GPU is worth for what it leaves free.
  double room_worth(Slices taken) const;

 private:
  struct Cut {
    Slices taken = 0;
    double worth = 0;
    std::size_t before = 0;  // the cut without the last job
    Berth berth;
  };

  double rent_;
  std::vector<Cut> cuts_;
  std::size_t first_ = 0;  // of the cuts that have all the jobs
};

}  // namespace allot
