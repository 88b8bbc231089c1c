#include "core/shape.hpp"

#include <algorithm>

namespace allot {
namespace {

bool passes(const Cluster& cluster, const std::vector<FilterId>& filters, std::size_t index) {
  return std::ranges::all_of(filters,
                             [&](FilterId id) { return cluster.filters[id].allowed[index]; });
}

GpuPart part_for(const Shape& shape, const GpuKind& kind) {
  if (!shape.gpu_memory.any()) return kind.thousandth() * std::min(shape.gpus, one_gpu).value;
  if (shape.gpu_memory > kind.memory) return {};
  return {shape.gpu_memory.value * one_gpu.value};
}

template <class Unit>
void cap(std::int64_t& slots, Amount<Unit> free, Amount<Unit> need) {
  if (need.any()) slots = std::min(slots, free.value / need.value);
}

}  // namespace

Fit::Fit(const Cluster& cluster, const Shape& shape)
    : cluster_(&cluster), shape_(&shape), parts_(cluster.kinds.size()) {
  for (KindId kind = 0; kind < parts_.size(); ++kind) {
    if (passes(cluster, shape.kind_filters, kind))
      parts_[kind] = part_for(shape, cluster.kinds[kind]);
  }
}

bool Fit::allows(NodeId node) const { return passes(*cluster_, shape_->node_filters, node); }

MilliGpus Fit::demand_on(KindId kind) const {
  return cluster_->kinds[kind].round_up(parts_[kind]) * shape_->gpu_count();
}

MilliGpus Fit::demand() const {
  if (!shape_->gpu_memory.any()) return shape_->gpus;
  MilliGpus least = one_gpu;
  for (KindId kind = 0; kind < parts_.size(); ++kind) {
    if (parts_[kind].any()) least = std::min(least, demand_on(kind));
  }
  return least;
}

std::vector<std::string> Fit::models() const {
  if (shape_->gpu_count() == 0) return {""};
  std::vector<std::string> models;
  for (KindId kind = 0; kind < parts_.size(); ++kind) {
    const std::string& model = cluster_->kinds[kind].model;
    if (parts_[kind].any() && std::ranges::count(models, model) == 0) models.push_back(model);
  }
  return models;
}

Fit Fit::only(const Filter& kinds) const {
  Fit narrowed = *this;
  for (KindId kind = 0; kind < parts_.size(); ++kind) {
    if (!kinds.allowed[kind]) narrowed.parts_[kind] = {};
  }
  return narrowed;
}

Fit Fit::only(const std::string& model) const {
  Filter kinds;
  for (const GpuKind& kind : cluster_->kinds) kinds.allowed.push_back(kind.model == model);
  return only(kinds);
}

int Fit::gpu_slots(const Room& room) const {
  const int count = shape_->gpu_count();
  if (count == 0) return shape_->replicas;
  int slots = 0;
  for (const Pool& pool : room.pools) {
    const GpuPart part = parts_[pool.kind];
    if (!part.any()) continue;
    // Replicas of one job never share a GPU, so each GPU counts once.
    slots += pool.whole / count +
             static_cast<int>(pool.parts.end() - std::ranges::lower_bound(pool.parts, part));
  }
  return std::min(slots, shape_->replicas);
}

int Fit::slots(const Room& room) const {
  if (!room.host.covers(shape_->host)) return 0;
  std::int64_t slots = gpu_slots(room);
  if (slots <= 1) return static_cast<int>(slots);  // the usual case, without the divisions
  cap(slots, room.host.cpus, shape_->host.cpus);
  cap(slots, room.host.memory, shape_->host.memory);
  cap(slots, room.host.disk, shape_->host.disk);
  return static_cast<int>(slots);
}

ShapeId Shapes::intern(const Shape& shape) {
  const auto [entry, added] = ids_.try_emplace(shape, fits_.size());
  if (added) fits_.emplace_back(*cluster_, entry->first);
  return entry->second;
}

}  // namespace allot
