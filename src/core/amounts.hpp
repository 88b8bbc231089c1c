#pragma once

#include <compare>
#include <cstdint>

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

// Stands for a CPU, memory or disk capacity that was not stated. No request comes near it.
inline constexpr std::int64_t unlimited = std::int64_t{1} << 60;

// What a replica needs of a node besides GPUs, or what a node has.
struct HostResources {
  Millicores cpus;
  Mib memory;
  Mib disk;

  auto operator<=>(const HostResources&) const = default;

  bool covers(const HostResources& need) const {
    return need.cpus <= cpus && need.memory <= memory && need.disk <= disk;
  }

  // Adds `times` copies of `other`, or removes them if negative. What is unlimited stays so.
  void add(const HostResources& other, std::int64_t times) {
    if (cpus.value != unlimited) cpus += other.cpus * times;
    if (memory.value != unlimited) memory += other.memory * times;
    if (disk.value != unlimited) disk += other.disk * times;
  }
};

inline constexpr HostResources unlimited_host{{unlimited}, {unlimited}, {unlimited}};

}  // namespace allot
