#include "core/mix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace allot {
namespace {

constexpr double half_life = 1000;  // arrivals
constexpr double forgotten_below = 1.0 / 32;

}  // namespace

void Mix::add(ClassId id, const Fit& fit) {
  classes_.try_emplace(id, Weighted{&fit, 0}).first->second.weight += fit.shape().replicas;
  ++arrivals_;
}

std::vector<Weighted> Mix::refresh() {
  std::erase_if(classes_, [](const auto& entry) { return entry.second.weight < forgotten_below; });
  double total = 0;
  for (const auto& [id, entry] : classes_) total += entry.weight;

  // However many came at once, they stay in the mix until others follow.
  const double kept = std::exp2(-std::min(std::exchange(arrivals_, 0) / half_life, 1.0));
  std::vector<Weighted> shares;
  for (auto& [id, entry] : classes_) {
    shares.push_back({entry.fit, entry.weight / total});
    entry.weight *= kept;
  }
  return shares;
}

}  // namespace allot
