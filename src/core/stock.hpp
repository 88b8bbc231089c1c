#pragma once

#include <bitset>
#include <vector>

#include "core/placement.hpp"

namespace allot {

// A set of a node's GPUs, by index.
using GpuSet = std::bitset<1024>;

// What is free on one GPU. It is idle, shared or cut into slices, never two of these.
struct GpuStock {
  GpuPart left;    // less what shares and whole jobs have
  Slices cut = 0;  // the memory slices that are taken

  bool operator==(const GpuStock&) const = default;
};

// What is free on a node, GPU by GPU. Every what-if works on copies of these.
struct Stock {
  HostResources host;
  std::vector<GpuStock> gpus;

  bool operator==(const Stock&) const = default;

  void take(const Cluster& cluster, const Replica& replica) { add(cluster, replica, -1); }
  void give(const Cluster& cluster, const Replica& replica) { add(cluster, replica, +1); }
  bool covers(const Cluster& cluster, const Replica& replica) const;

  // Keeps only what is free in `other` too.
  void meet(const Stock& other);
  // Leaves what a new job may use: none of the `closed` GPUs, and nothing unless the node is open.
  // After this, nothing can be given back.
  void restrict_to(bool open, const GpuSet& closed);

 private:
  void add(const Cluster& cluster, const Replica& replica, int sign);
};

}  // namespace allot
