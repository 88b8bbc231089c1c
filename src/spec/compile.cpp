#include "spec/compile.hpp"

#include <algorithm>

#include "spec/models.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

template <class Item, class Test>
FilterId JobCompiler::filter(const std::string& reason, const std::vector<Item>& items,
                             Test allows) {
  const auto [entry, added] = filters_.try_emplace(reason, cluster_->filters.size());
  if (added) {
    Filter& made = cluster_->filters.emplace_back(Filter{reason});
    for (const Item& item : items) made.allowed.push_back(allows(item));
  }
  return entry->second;
}

FilterId JobCompiler::models_filter(std::vector<std::string> models) {
  std::ranges::sort(models);
  return filter("models " + join(models, "|"), cluster_->kinds, [&](const GpuKind& kind) {
    return std::ranges::any_of(models,
                               [&](const auto& model) { return model_matches(model, kind.model); });
  });
}

Shape JobCompiler::shape(const JobSpec& job) {
  Shape shape{.gpus = job.gpu_memory.any() ? MilliGpus{} : job.gpus,
              .gpu_memory = job.gpu_memory,
              .host = {job.cpus, job.memory, job.disk},
              .replicas = job.replicas};
  for (const auto& label : job.selector) {
    shape.node_filters.push_back(filter(
        "selector " + label.first + "=" + label.second, cluster_->nodes, [&](const Node& node) {
          const auto found = node.labels.find(label.first);
          return found != node.labels.end() && found->second == label.second;
        }));
  }
  if (shape.gpu_count() == 0) return shape;

  if (!job.models.empty()) shape.kind_filters.push_back(models_filter(job.models));
  for (const std::string& model : job.prefer_models)
    shape.preferred_kinds.push_back(models_filter({model}));
  if (job.min_gpu_memory.any()) {
    shape.kind_filters.push_back(
        filter("min_gpu_memory " + format_size(job.min_gpu_memory), cluster_->kinds,
               [&](const GpuKind& kind) { return rated_memory(kind) >= job.min_gpu_memory; }));
  }
  if (job.gpu_memory.any()) {
    shape.kind_filters.push_back(
        filter("gpu_memory " + format_size(job.gpu_memory), cluster_->kinds,
               [&](const GpuKind& kind) { return kind.memory >= job.gpu_memory; }));
  }
  if (job.isolation == Isolation::hardware) {
    shape.gpus = one_gpu * shape.gpu_count();
    shape.gpu_memory = {};
  }
  return shape;
}

JobRequest JobCompiler::request(JobId id, const JobSpec& job, Time submitted) {
  return {id, job.queue, shape(job), job.priority, submitted, job.max_wait, job.time_limit};
}

}  // namespace allot
