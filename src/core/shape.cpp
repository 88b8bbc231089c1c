#include "core/shape.hpp"

#include <algorithm>

namespace allot {
namespace {

bool passes(const Cluster& cluster, const std::vector<FilterId>& filters, std::size_t index) {
  return std::ranges::all_of(filters,
                             [&](FilterId id) { return cluster.filters[id].allowed[index]; });
}

GpuPart part_for(const Shape& shape, const GpuKind& kind) {
  if (!shape.mig.empty() || shape.gpu_memory > kind.memory) return {};
  if (shape.isolated && shape.gpu_count() > 0) return kind.whole();
  if (shape.gpu_memory.any()) return {shape.gpu_memory.value * one_gpu.value};
  return kind.thousandth() * std::min(shape.gpus, one_gpu).value;
}

// The first profile that is the one named, or that covers an isolated share without being all of
// the GPU.
const MigProfile* slice_for(const Shape& shape, const GpuKind& kind) {
  const auto found = std::ranges::find_if(kind.mig, [&](const MigProfile& profile) {
    if (!shape.mig.empty())
      return profile.name == shape.mig || profile.name.starts_with(shape.mig + ".");
    const MigProfile& all = kind.mig.back();
    return shape.isolated && shape.gpu_count() == 1 && &profile != &all &&
           profile.memory >= shape.gpu_memory &&
           one_gpu * profile.compute >= shape.gpus * all.compute &&
           one_gpu * profile.size >= shape.gpus * all.size;
  });
  return found == kind.mig.end() ? nullptr : &*found;
}

// The starts of one profile never overlap each other.
int free_starts(const MigProfile& profile, Slices cut) {
  return static_cast<int>(std::ranges::count_if(
      profile.starts, [&](int start) { return (profile.at(start) & cut) == 0; }));
}

template <class Unit>
void cap(std::int64_t& slots, Amount<Unit> free, Amount<Unit> need) {
  if (need.any()) slots = std::min(slots, free.value / need.value);
}

}  // namespace

Fit::Fit(const Cluster& cluster, const Shape& shape)
    : cluster_(&cluster), shape_(&shape), draws_(cluster.kinds.size()) {
  for (KindId id = 0; id < draws_.size(); ++id) {
    if (!passes(cluster, shape.kind_filters, id)) continue;
    const GpuKind& kind = cluster.kinds[id];
    const MigProfile* slice = slice_for(shape, kind);
    draws_[id] = {slice ? kind.thousandth() * in_thousandths(units_of(kind, *slice)).value
                        : part_for(shape, kind),
                  slice};
  }
  find_demand();
}

bool Fit::allows(NodeId node) const { return passes(*cluster_, shape_->node_filters, node); }

bool Fit::suits(NodeId node) const {
  const auto usable = [&](const Gpu& gpu) { return gpu.offered && part_of(gpu.kind).any(); };
  return allows(node) &&
         (shape_->gpu_count() == 0 || std::ranges::any_of(cluster_->nodes[node].gpus, usable));
}

MilliGpus Fit::demand_on(KindId kind) const {
  return cluster_->kinds[kind].round_up(part_of(kind)) * shape_->gpu_count();
}

void Fit::find_demand() {
  demand_ = one_gpu * shape_->gpu_count();
  for (KindId kind = 0; kind < draws_.size(); ++kind) {
    if (part_of(kind).any()) demand_ = std::min(demand_, demand_on(kind));
  }
}

GpuUnits Fit::units_on(KindId kind) const {
  if (const MigProfile* slice = slice_of(kind)) return units_of(cluster_->kinds[kind], *slice);
  return units_of(cluster_->kinds[kind], part_of(kind)) * shape_->gpu_count();
}

std::vector<std::string> Fit::models() const {
  if (shape_->gpu_count() == 0) return {""};
  std::vector<std::string> models;
  for (KindId kind = 0; kind < draws_.size(); ++kind) {
    const std::string& model = cluster_->kinds[kind].model;
    if (part_of(kind).any() && std::ranges::count(models, model) == 0) models.push_back(model);
  }
  return models;
}

Fit Fit::only(const Filter& kinds) const {
  Fit narrowed = *this;
  for (KindId kind = 0; kind < draws_.size(); ++kind) {
    if (!kinds.allowed[kind]) narrowed.draws_[kind] = {};
  }
  narrowed.find_demand();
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
    const auto [part, slice] = draws_[pool.kind];
    if (slice) {
      slots += pool.whole * free_starts(*slice, 0);
      for (const Slices cut : pool.cuts) slots += free_starts(*slice, cut);
    } else if (part.any() && shape_->stacks) {
      slots += pool.whole * static_cast<int>(pool.one().value / part.value);
      for (const GpuPart left : pool.parts) slots += static_cast<int>(left.value / part.value);
    } else if (part.any()) {
      // Replicas of one job never share a GPU, so each GPU counts once.
      slots += pool.whole / count +
               static_cast<int>(pool.parts.end() - std::ranges::lower_bound(pool.parts, part));
    }
  }
  return std::min(slots, shape_->replicas);
}

int Fit::slots(NodeId node, const Stock& stock) const {
  const int count = shape_->gpu_count();
  if (count == 0) return within_host(shape_->replicas, stock.host);
  const std::vector<Gpu>& gpus = cluster_->nodes[node].gpus;
  int slots = 0;
  for (KindId kind = 0; kind < draws_.size(); ++kind) {
    const auto [part, slice] = draws_[kind];
    if (!part.any()) continue;
    int usable = 0;
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      const auto [left, cut] = stock.gpus[index];
      if (gpus[index].kind != kind || left < part) continue;
      if (slice == nullptr) {
        const int fits = shape_->stacks ? static_cast<int>(left.value / part.value) : 1;
        usable += cut == 0 ? fits : 0;
      } else if (left == cluster_->kinds[kind].whole()) {
        usable += free_starts(*slice, cut);
      }
    }
    slots += usable / count;
  }
  return within_host(std::min(slots, shape_->replicas), stock.host);
}

int Fit::within_host(int gpu_slots, const HostResources& host) const {
  if (!host.covers(shape_->host)) return 0;
  if (gpu_slots <= 1) return gpu_slots;  // the usual case, without the divisions
  std::int64_t slots = gpu_slots;
  cap(slots, host.cpus, shape_->host.cpus);
  cap(slots, host.memory, shape_->host.memory);
  cap(slots, host.disk, shape_->host.disk);
  for (const auto& [id, amount] : shape_->host.counters.entries())
    slots = std::min(slots, host.counters.free(id) / amount);
  return static_cast<int>(slots);
}

}  // namespace allot
