#include "core/waste.hpp"

#include <algorithm>
#include <cmath>

namespace allot {
namespace {

constexpr std::size_t most_sizes = 64;

struct Fraction {
  std::size_t size;
  double chance;  // that such a request turns up
};

std::vector<Fraction> fractions_in(std::vector<Weighted> mix, double lookahead) {
  std::erase_if(mix, [](const Weighted& entry) {
    return !entry.fit->demand().any() || entry.fit->demand() >= one_gpu;
  });
  std::vector<std::int64_t> sizes;
  sizes.reserve(mix.size());
  for (const Weighted& entry : mix) sizes.push_back(entry.fit->demand().value);
  const Steps steps(std::move(sizes), most_sizes);
  std::vector<double> shares(steps.size());
  for (const auto& [fit, share] : mix) shares[steps.step_for(fit->demand().value)] += share;

  std::vector<Fraction> fractions;
  fractions.reserve(steps.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    fractions.push_back(
        {static_cast<std::size_t>(steps[step]), 1 - std::exp(-lookahead * shares[step])});
  }
  return fractions;
}

}  // namespace

Waste expected_waste(const std::vector<Weighted>& mix, double lookahead) {
  const std::vector<Fraction> fractions = fractions_in(mix, lookahead);
  Waste waste{};
  std::vector<std::pair<double, double>> outcomes;  // the waste that a fraction leaves; its chance
  for (std::size_t free = 1; free < waste.size(); ++free) {
    outcomes.clear();
    for (const auto& [size, chance] : fractions) {
      if (size <= free) outcomes.emplace_back(waste[free - size], chance);
    }
    std::ranges::sort(outcomes);
    double none_yet = 1;
    for (const auto& [left, chance] : outcomes) {
      waste[free] += none_yet * chance * left;
      none_yet *= 1 - chance;
    }
    waste[free] += none_yet * static_cast<double>(free);
  }
  return waste;
}

}  // namespace allot
