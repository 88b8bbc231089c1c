#pragma once

#include <vector>

#include "core/stock.hpp"

namespace allot {

// What is free on a node's GPUs of one kind.
struct Pool {
  KindId kind = 0;
  GpuPart thousandth;          // of one such GPU
  int size = 0;                // GPUs in all
  int whole = 0;               // GPUs that nobody uses
  std::vector<GpuPart> parts;  // what is left of each partly used GPU, least first
  std::vector<Slices> cuts;    // what is taken of each GPU that is cut into slices, ascending
  int joined = 0;              // the most whole ones on one NVLink island
  int near = 0;                // the same on one NUMA node too

  auto operator<=>(const Pool&) const = default;
  GpuPart one() const { return thousandth * one_gpu.value; }
  MilliGpus in_thousandths(GpuPart part) const { return {part.value / thousandth.value}; }
  MilliGpus free() const;

  // Counts in one more GPU that has `left` free, and no slices.
  void add(GpuPart left);
  // Takes `part` from each of `count` GPUs that have `left` free.
  void take(GpuPart left, GpuPart part, int count);
};

// What is free on a node, without saying on which GPU. Nodes with equal rooms score alike, so a
// placement looks at each distinct room once, however many nodes have it.
struct Room {
  HostResources host;
  std::vector<Pool> pools;

  auto operator<=>(const Room&) const = default;
  MilliGpus free_gpus() const;
};

Room room_of(const Cluster& cluster, NodeId node, const Stock& stock);

}  // namespace allot
