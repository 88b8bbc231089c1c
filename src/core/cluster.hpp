#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/amounts.hpp"

namespace allot {

using NodeId = std::size_t;
using KindId = std::size_t;
using FilterId = std::size_t;
using Labels = std::map<std::string, std::string>;

// GPUs of one kind are interchangeable.
struct GpuKind {
  std::string model;
  Mib memory;  // zero if unknown

  bool operator==(const GpuKind&) const = default;
  GpuPart thousandth() const { return {memory.any() ? memory.value : 1}; }
  GpuPart whole() const { return thousandth() * one_gpu.value; }
  MilliGpus round_up(GpuPart part) const {
    return {(part.value + thousandth().value - 1) / thousandth().value};
  }
};

struct Gpu {
  KindId kind = 0;
  bool offered = true;  // false: it keeps its index, but is never given out
};

struct Node {
  std::string name;
  HostResources capacity = unlimited_host;
  std::vector<Gpu> gpus;
  Labels labels;
};

// A constraint that a driver has compiled to the set of nodes, or of GPU kinds, that meet it.
struct Filter {
  std::string reason;  // the constraint in the user's words: "selector rack=a"
  std::vector<bool> allowed;
};

// The hardware. Nodes and kinds are fixed once a scheduler uses it; filters are added as jobs come.
struct Cluster {
  std::vector<GpuKind> kinds;
  std::vector<Node> nodes;
  std::vector<Filter> filters;

  KindId intern(const GpuKind& kind);
  MilliGpus offered_gpus() const;
};

}  // namespace allot
