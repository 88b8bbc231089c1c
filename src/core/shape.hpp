#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/room.hpp"

namespace allot {

using ShapeId = std::size_t;

// What each of a job's replicas needs, where it may go, and how many must start together.
struct Shape {
  MilliGpus gpus;  // none, a fraction of one GPU, or whole GPUs
  Mib gpu_memory;  // in place of `gpus`: this much of one GPU
  HostResources host;
  int replicas = 1;
  std::vector<FilterId> node_filters;
  std::vector<FilterId> kind_filters;
  std::vector<FilterId> preferred_kinds;  // tried first, in order

  auto operator<=>(const Shape&) const = default;

  // How many GPUs one replica touches.
  int gpu_count() const {
    return gpu_memory.any() ? 1
                            : static_cast<int>((gpus.value + one_gpu.value - 1) / one_gpu.value);
  }
};

// A shape worked out against a cluster's GPU kinds: it answers "does it fit there, how often?"
class Fit {
 public:
  Fit(const Cluster& cluster, const Shape& shape);

  const Shape& shape() const { return *shape_; }
  bool allows(NodeId node) const;

  // What a replica takes from each GPU of this kind that it gets; zero if it cannot use the kind.
  GpuPart part_of(KindId kind) const { return parts_[kind]; }
  // One replica's GPU demand: on GPUs of one kind, and on the kind where it is least.
  MilliGpus demand_on(KindId kind) const;
  MilliGpus demand() const;
  // The models that it can use. A job without GPUs has one nameless model.
  std::vector<std::string> models() const;

  Fit only(const Filter& kinds) const;
  Fit only(const std::string& model) const;

  // How many replicas the room has GPUs for, and how many it has everything for.
  int gpu_slots(const Room& room) const;
  int slots(const Room& room) const;

 private:
  const Cluster* cluster_;
  const Shape* shape_;
  std::vector<GpuPart> parts_;
};

// Interns shapes: a hundred thousand jobs are a few hundred of them.
class Shapes {
 public:
  explicit Shapes(const Cluster& cluster) : cluster_(&cluster) {}

  ShapeId intern(const Shape& shape);
  const Fit& operator[](ShapeId id) const { return fits_[id]; }

 private:
  const Cluster* cluster_;
  std::map<Shape, ShapeId> ids_;
  std::deque<Fit> fits_;
};

}  // namespace allot
