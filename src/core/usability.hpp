#pragma once

#include <vector>

#include "core/shape.hpp"

namespace allot {

// A class of requests, and how much it counts.
struct Weighted {
  const Fit* fit;
  double weight;
};

// Rounds amounts up to a bounded number of steps, which keeps tables small whatever jobs ask for.
class Steps {
 public:
  Steps() = default;
  Steps(std::vector<std::int64_t> amounts, std::size_t most);

  std::size_t size() const { return steps_.size(); }
  std::int64_t operator[](std::size_t index) const { return steps_[index]; }
  // The first step that is at least `amount`.
  std::size_t step_for(std::int64_t amount) const;
  // How many steps are at most `amount`.
  std::size_t covered_by(std::int64_t amount) const;

 private:
  std::vector<std::int64_t> steps_;
};

// FGD's measure of fragmentation: the free GPU of a room that the next request cannot use, as a
// mean over classes of requests. Weights are summed in advance by CPU and GPU size, so measuring a
// room costs one look-up a GPU however many classes there are.
class Usability {
 public:
  Usability() = default;
  Usability(const Cluster& cluster, const std::vector<Weighted>& classes);

  // In thousandths of a GPU.
  double unusable(const Room& room) const;

 private:
  void accumulate(std::vector<double>& table) const;

  double total_weight_ = 0;
  Steps cpus_;
  Steps sizes_;
  // How many size steps fit, by free thousandths and by free whole GPUs, to save the search.
  std::vector<std::size_t> sizes_within_part_;
  std::vector<std::size_t> sizes_within_whole_;
  // By kind, then [CPU steps covered][size steps covered]: the weight of the classes that fit.
  std::vector<std::vector<double>> tables_;
};

}  // namespace allot
