#pragma once

#include <cstdint>

// Why a GPU's clocks are held down: NVML's bits, which DCGM passes on.
namespace allot::telemetry::clocks {

inline constexpr std::uint64_t power_cap = 0x4;
inline constexpr std::uint64_t hardware_slowdown = 0x8;
inline constexpr std::uint64_t software_thermal = 0x20;
inline constexpr std::uint64_t hardware_thermal = 0x40;
inline constexpr std::uint64_t power_brake = 0x80;

// The hardware itself has cut them, to half or less.
inline constexpr std::uint64_t slowed_down = hardware_slowdown | hardware_thermal | power_brake;

}  // namespace allot::telemetry::clocks
