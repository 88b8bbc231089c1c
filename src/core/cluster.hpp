#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"

namespace allot {

using NodeId = std::size_t;
using KindId = std::size_t;
using FilterId = std::size_t;
using Labels = std::map<std::string, std::string>;

using PartitionId = std::size_t;

// A set of a GPU's memory slices, one bit each.
using Slices = unsigned;

// One size of MIG slice.
struct MigProfile {
  std::string name;  // "3g.20gb"
  int compute = 0;   // slices
  int size = 0;      // memory slices
  std::vector<int> starts;
  Mib memory;  // what a job can use

  bool operator==(const MigProfile&) const = default;
  Slices at(int start) const { return ((1U << size) - 1) << start; }
};

// GPUs of one kind are interchangeable.
struct GpuKind {
  std::string model;
  Mib memory;  // zero if unknown
  // The slices that an idle one can be cut into, smallest first; the last is all of it.
  std::vector<MigProfile> mig;
  std::string offered_as;  // where a cluster has several ways to ask for a GPU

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
  int island = 0;       // those of a node with the same number are joined by NVLink
  int numa = 0;
};

struct Node {
  std::string name;
  HostResources capacity = unlimited_host();
  std::vector<Gpu> gpus;
  Labels labels;
};

// A constraint that a driver has compiled to the set of nodes, or of GPU kinds, that meet it.
struct Filter {
  std::string reason;  // the constraint in the user's words: "selector rack=a"
  std::vector<bool> allowed;
};

// The nodes, divided by their values of a label.
struct Partition {
  std::string label;
  std::vector<std::string> values;
  std::vector<int> domains;  // by node: an index into `values`, or -1 if it lacks the label
};

// A node, or one of its GPUs.
struct Target {
  NodeId node = 0;
  std::optional<std::size_t> gpu;

  auto operator<=>(const Target&) const = default;
};

// The hardware. Nodes and kinds are fixed once a scheduler uses it; filters, partitions and
// counters are added as jobs come.
struct Cluster {
  std::vector<GpuKind> kinds;
  std::vector<Node> nodes;
  std::vector<Filter> filters;
  std::vector<Partition> partitions;
  std::map<CounterId, std::string> counters;  // their names: "pods", "host port 80/TCP"

  const GpuKind& kind_of(NodeId node, std::size_t gpu) const {
    return kinds[nodes[node].gpus[gpu].kind];
  }
  KindId intern(const GpuKind& kind);
  MilliGpus offered_gpus() const;
};

}  // namespace allot
