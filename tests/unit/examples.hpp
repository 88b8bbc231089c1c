#pragma once

#include <vector>

#include "core/plan.hpp"
#include "core/rules.hpp"

namespace allot {

using Ids = std::vector<JobId>;

inline constexpr Millis minute{60'000};
inline constexpr Millis hour = minute * 60;

// One node: GPUs 0 and 1 are model X with 1000 MiB, 2 is model Y, and 3 is not offered.
inline Cluster one_node() {
  return {.kinds = {{"X", {1000}}, {"Y", {1000}}},
          .nodes = {{"n", {{4000}, {100}, {100}}, {{0}, {0}, {1}, {0, false}}}},
          .filters = {{"selector", {false}}, {"models", {false, true}}}};
}

inline Cluster like_nodes(std::size_t nodes, std::size_t gpus_each) {
  return {.kinds = {{"X", {1000}}},
          .nodes = std::vector<Node>(nodes, {.name = "n", .gpus = std::vector<Gpu>(gpus_each)})};
}

// A replica on the first node, on GPUs of 1000 MiB.
inline Replica on(std::vector<std::size_t> gpus, std::int64_t thousandths = 1000,
                  const HostResources& host = {}) {
  return {0, host, std::move(gpus), {thousandths * 1000}};
}

inline Needs needs_of(Shape shape) { return {.roles = {std::move(shape)}}; }

inline JobRequest firm(JobId id, std::string queue, int gpus) {
  return {id, std::move(queue), needs_of({.gpus = one_gpu * gpus})};
}

inline JobRequest preemptible(JobId id, std::string queue, int gpus) {
  JobRequest request = firm(id, std::move(queue), gpus);
  request.preemptible = true;
  return request;
}

inline Allowance gpus(int count) { return {.gpus = one_gpu * count}; }

// The jobs of a plan's starts, resizes or evictions.
template <class Step>
Ids jobs_of(const std::vector<Step>& steps) {
  Ids ids;
  ids.reserve(steps.size());
  for (const Step& step : steps) ids.push_back(step.job);
  return ids;
}

}  // namespace allot
