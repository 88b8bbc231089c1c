#pragma once

#include <algorithm>
#include <bitset>
#include <map>
#include <vector>

#include "core/placement.hpp"

namespace allot {

// A set of a node's GPUs, by index.
using GpuSet = std::bitset<1024>;

inline bool uses_any(const Replica& replica, const GpuSet& gpus) {
  return std::ranges::any_of(replica.gpus, [&](std::size_t gpu) { return gpus[gpu]; });
}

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

// Whether all of a placement fits, where `stock_of` tells what each node has.
template <class StockOf>
bool fits_in(const Cluster& cluster, const Placement& placement, StockOf stock_of) {
  std::map<NodeId, Stock> stocks;
  for (const Replica& replica : placement) {
    auto found = stocks.find(replica.node);
    if (found == stocks.end()) found = stocks.emplace(replica.node, stock_of(replica.node)).first;
    if (!found->second.covers(cluster, replica)) return false;
    found->second.take(cluster, replica);
  }
  return true;
}

}  // namespace allot
