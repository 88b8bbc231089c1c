#pragma once

#include <compare>
#include <cstdint>

#include "core/counters.hpp"

namespace allot {

// An integer with a unit, so that sums are exact and MiB cannot be added to millicores.
template <class Unit>
struct Amount {
  std::int64_t value = 0;

  constexpr auto operator<=>(const Amount&) const = default;
  constexpr Amount operator+(Amount other) const { return {value + other.value}; }
  constexpr Amount operator-(Amount other) const { return {value - other.value}; }
  constexpr Amount operator*(std::int64_t times) const { return {value * times}; }
  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
  constexpr bool any() const { return value > 0; }
  constexpr double real() const { return static_cast<double>(value); }
};

using MilliGpus = Amount<struct MilliGpusUnit>;
using Millicores = Amount<struct MillicoresUnit>;
using Mib = Amount<struct MibUnit>;
using Millis = Amount<struct MillisUnit>;

// An instant: the time since the driver's origin.
using Time = Millis;

// A part of one GPU, in thousandths of a MiB of its memory. In this unit both a fraction and a
// `gpu_memory` request are whole numbers, so any mixture of the two adds up without rounding.
using GpuPart = Amount<struct GpuPartUnit>;

inline constexpr MilliGpus one_gpu{1000};

// GPUs as quotas count them. Thousandths, and a MIG slice's sevenths or quarters, are all whole
// numbers of this. A `gpu_memory` share is rounded down, so those that fill a GPU never exceed it.
using GpuUnits = Amount<struct GpuUnitsUnit>;
inline constexpr GpuUnits units_per_gpu{7'000'000};

constexpr GpuUnits in_units(MilliGpus gpus) {
  return {gpus.value * (units_per_gpu.value / one_gpu.value)};
}
// To the nearest thousandth.
constexpr MilliGpus in_thousandths(GpuUnits gpus) {
  constexpr std::int64_t step = in_units({1}).value;
  return {(gpus.value + step / 2) / step};
}

// Later than any instant.
inline constexpr Time end_of_time{std::int64_t{1} << 60};

// Stands for a CPU, memory or disk capacity that was not stated. No request comes near it.
inline constexpr std::int64_t unlimited = std::int64_t{1} << 60;

// What a replica needs of a node besides GPUs, or what a node has.
struct HostResources {
  Millicores cpus;
  Mib memory;
  Mib disk;
  Counters counters;

  auto operator<=>(const HostResources&) const = default;

  bool covers(const HostResources& need) const {
    return need.cpus <= cpus && need.memory <= memory && need.disk <= disk &&
           counters.covers(need.counters);
  }

  // Adds `times` copies of `other`, or removes them if negative. What is unlimited stays so.
  void add(const HostResources& other, std::int64_t times) {
    if (cpus.value != unlimited) cpus += other.cpus * times;
    if (memory.value != unlimited) memory += other.memory * times;
    if (disk.value != unlimited) disk += other.disk * times;
    counters.add(other.counters, times);
  }
};

inline HostResources unlimited_host() { return {{unlimited}, {unlimited}, {unlimited}}; }

}  // namespace allot
