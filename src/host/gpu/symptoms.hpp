#pragma once

#include <set>
#include <string>
#include <vector>

#include "host/gpu/sensor.hpp"

namespace allot {

inline constexpr const char* failed_remap = "a memory row could not be remapped";

// What a sample shows to be wrong with a GPU until it is reset or repaired. Another error of the
// same kind changes the text.
std::set<std::string> symptoms_in(const Sample& sample);

// Any of "power_cap", "thermal", "hardware_thermal", "power_brake" and "hardware".
std::vector<std::string> throttling_in(const Sample& sample);
// Whether the hardware itself has cut the clocks, to half or less.
bool is_slowed_down(const Sample& sample);

}  // namespace allot
