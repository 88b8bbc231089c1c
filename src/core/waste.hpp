#pragma once

#include <array>
#include <vector>

#include "core/usability.hpp"

namespace allot {

// By the thousandths that are free on a partly used GPU: how many of them will never be used.
using Waste = std::array<double, one_gpu.value>;

// A free part is filled by the best-suited fraction that turns up among the next `lookahead`
// requests, and so on with what that leaves. The weights of `mix` add up to 1.
Waste expected_waste(const std::vector<Weighted>& mix, double lookahead);

}  // namespace allot
