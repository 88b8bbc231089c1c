#pragma once

#include <string_view>

#include "core/budget.hpp"
#include "core/cluster.hpp"

namespace allot {

// Whether each word of `wanted` is a word of `model`, in any case: "A100" matches
// "NVIDIA A100-SXM4-40GB", and "A10" does not.
bool model_matches(std::string_view wanted, std::string_view model);

// The memory that the driver reports for a well-known model; zero for any other.
Mib known_memory(std::string_view model);

// The size on the box. An "80 GB" H100 reports 79.6 GiB, yet is what `min_gpu_memory: 80G` means.
Mib rated_memory(const GpuKind& kind);

// The default power limit of a well-known model, in its hungriest form unless the name says which;
// zero for any other.
Watts known_power(std::string_view model);
Watts highest_known_power();

}  // namespace allot
