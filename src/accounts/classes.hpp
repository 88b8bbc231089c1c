#pragma once

#include <array>
#include <cstddef>

// The classes of GPU time, and their names in events and reports.
namespace allot {

// What a job does with its GPUs.
enum class Use { starting, busy, idle };
inline constexpr std::array use_names{"starting", "busy", "idle"};

// Why a node's free GPUs are of no use to a waiting job, in order of precedence.
enum class Stranding { quota, power, cpus, memory, disk, fragmentation, placement };
inline constexpr std::array stranding_names{"quota", "power",         "cpus",     "memory",
                                            "disk",  "fragmentation", "placement"};
inline constexpr std::size_t stranding_count = stranding_names.size();

inline constexpr std::array class_names{"busy",     "starting", "idle",       "held",
                                        "stranded", "free",     "unavailable"};

inline const char* to_string(Use use) { return use_names.at(static_cast<std::size_t>(use)); }
inline const char* to_string(Stranding cause) {
  return stranding_names.at(static_cast<std::size_t>(cause));
}

}  // namespace allot
