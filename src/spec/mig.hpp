#pragma once

#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/value.hpp"

namespace allot {

// The slices of a well-known model of this size, by compute and then memory; none for any other.
std::vector<MigProfile> known_mig_profiles(const GpuKind& kind);
// The models and sizes that have some, for a message.
std::string models_with_mig();

// A profile's name or size, in lower case.
std::string read_mig(const Value& value);
// `wanted` is a profile's name ("1g.10gb") or its size ("1g").
bool has_mig_profile(const GpuKind& kind, const std::string& wanted);

}  // namespace allot
