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

FilterId JobCompiler::selector_filter(const std::string& label, const std::string& value) {
  return filter("selector " + label + "=" + value, cluster_->nodes, [&](const Node& node) {
    const auto found = node.labels.find(label);
    return found != node.labels.end() && found->second == value;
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
  for (const auto& [label, value] : part.selector)
    shape.node_filters.push_back(selector_filter(label, value));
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

JobRequest JobCompiler::bare_request(JobId id, const JobSpec& job, Time submitted) const {
  JobRequest request{.id = id,
                     .queue = job.queue,
                     .priority = job.priority,
                     .submitted = submitted,
                     .max_wait = job.max_wait,
                     .time_limit = job.time_limit,
                     .user = job.user,
                     .preemptible = job.preemptible,
                     .checkpoint = job.checkpoint,
                     .restart_cost = job.restart_cost,
                     .stop_grace = job.stop_grace};
  Terms& terms = request.terms;
  terms.pliable =
      job.preemptible && (job.checkpoint.kind == Checkpoint::Kind::signal || job.elastic());
  terms.listed = !job.speeds.empty();
  terms.estimate = job.estimate;
  // A real process takes a moment to start and to exit, which no estimate counts.
  if (restarts_ && job.estimate) terms.estimate = *job.estimate + Millis{1000};
  if (job.deadline) terms.deadline = job.deadline->at(submitted, origin_);
  terms.startup = job.startup;
  if (restarts_) terms.resize_delay = std::max(job.stop_grace, Millis{1});
  return request;
}

JobRequest JobCompiler::request(JobId id, const JobSpec& job, Time submitted) {
  JobRequest request = bare_request(id, job, submitted);
  std::vector<Size>& sizes = request.terms.sizes;
  for (const Speed& size : sizes_of(job)) {
    // Sizes by count differ in nothing else, and there may be many, each of many constraints.
    const bool alike = !sizes.empty() && size.slice.empty() && job.roles.empty();
    sizes.push_back({alike ? sizes[0].needs : needs(at_size(job, size)), size.speed});
    if (alike) sizes.back().needs.roles[0].replicas = size.count;
  }
  request.needs = sizes.empty() ? needs(job) : sizes[0].needs;
  if (job.is_service()) {
    request.needs.roles[0].replicas = job.least_served();
    request.needs.min_replicas = 0;
  }
  return request;
}

JobRequest JobCompiler::replicas_request(JobId id, const JobSpec& job, int count,
                                         const Placement& has, Time now) {
  JobRequest request = this->request(id, job, now);
  request.time_limit = request.max_wait = std::nullopt;
  Shape& shape = request.needs.roles[0];
  shape.replicas = count;
  if (has.empty()) return request;
  const Node& node = cluster_->nodes[has[0].node];
  for (const std::string& label : job.within)
    shape.node_filters.push_back(selector_filter(label, node.labels.at(label)));
  if (has[0].gpus.empty()) return request;
  const std::string model = cluster_->kind_of(has[0].node, has[0].gpus[0]).model;
  shape.kind_filters.push_back(filter("the model of its other replicas, " + model, cluster_->kinds,
                                      [&](const GpuKind& kind) { return kind.model == model; }));
  for (const Replica& replica : has) {
    if (!replica.slice && gpus_of(*cluster_, replica) < one_gpu)
      request.needs.shunned.push_back({replica.node, replica.gpus[0]});
  }
  std::ranges::sort(request.needs.shunned);
  return request;
}

}  // namespace allot
