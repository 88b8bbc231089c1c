#include "spec/compile.hpp"

#include <algorithm>

#include "spec/limits.hpp"
#include "spec/mig.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

void JobCompiler::count_new(const std::string& constraint) {
  if (left_ == nullptr) return;
  const std::size_t cost = 1 + constraint.size() / 1024;
  if (*left_ < cost) {
    throw InputError(in_quotes(constraint) + " is past the limit of " +
                     std::to_string(limits::user_constraints) +
                     " different constraints for one user, which holds until the server restarts");
  }
  *left_ -= cost;
}

template <class Item, class Test>
FilterId JobCompiler::filter(const std::string& reason, const std::vector<Item>& items,
                             Test allows) {
  if (!filters_.contains(reason)) count_new(reason);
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

PartitionId JobCompiler::partition(const std::string& label) {
  std::vector<Partition>& all = cluster_->partitions;
  const auto id =
      static_cast<PartitionId>(std::ranges::find(all, label, &Partition::label) - all.begin());
  if (id < all.size()) return id;
  count_new("within " + label);
  Partition& made = all.emplace_back(Partition{label});
  std::map<std::string, int> domains;
  for (const Node& node : cluster_->nodes) {
    const auto found = node.labels.find(label);
    if (found == node.labels.end()) {
      made.domains.push_back(-1);
      continue;
    }
    const auto [domain, added] =
        domains.try_emplace(found->second, static_cast<int>(domains.size()));
    if (added) made.values.push_back(found->second);
    made.domains.push_back(domain->second);
  }
  return id;
}

Shape JobCompiler::shape_of(const JobSpec& job, const Part& part) {
  Shape shape{.gpus = part.gpus,
              .gpu_memory = part.gpu_memory,
              .host = part.host,
              .replicas = part.replicas,
              .mig = part.mig};
  for (const auto& label : part.selector) {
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
  if (part.gpu_memory.any()) {
    shape.kind_filters.push_back(
        filter("gpu_memory " + format_size(part.gpu_memory), cluster_->kinds,
               [&](const GpuKind& kind) { return kind.memory >= part.gpu_memory; }));
  }
  if (!part.mig.empty()) {
    shape.kind_filters.push_back(
        filter("mig " + part.mig, cluster_->kinds,
               [&](const GpuKind& kind) { return has_mig_profile(kind, part.mig); }));
  }
  const bool share = part.gpu_memory.any() || (part.gpus.any() && part.gpus < one_gpu);
  shape.isolated = share && job.isolation == Isolation::hardware;
  return shape;
}

Needs JobCompiler::needs(const JobSpec& job) {
  Needs needs{.min_replicas = job.elastic() ? job.min_replicas : 0};
  for (const Part& part : job.parts()) needs.roles.push_back(shape_of(job, part));
  for (const std::string& label : job.within) needs.within.push_back(partition(label));
  for (const std::string& label : job.prefer_within)
    needs.prefer_within.push_back(partition(label));
  return needs;
}

JobRequest JobCompiler::request(JobId id, const JobSpec& job, Time submitted) {
  return {.id = id,
          .queue = job.queue,
          .needs = needs(job),
          .priority = job.priority,
          .submitted = submitted,
          .max_wait = job.max_wait,
          .time_limit = job.time_limit,
          .user = job.user,
          .preemptible = job.preemptible,
          .checkpoint = job.checkpoint,
          .restart_cost = job.restart_cost,
          .stop_grace = job.stop_grace};
}

}  // namespace allot
