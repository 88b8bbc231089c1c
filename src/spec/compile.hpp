#pragma once

#include <map>
#include <string>

#include "core/scheduler.hpp"
#include "spec/job.hpp"

namespace allot {

// Turns jobs into the core's requests. Each distinct constraint becomes one of the cluster's
// filters, however many jobs share it.
class JobCompiler {
 public:
  explicit JobCompiler(Cluster& cluster) : cluster_(&cluster) {}

  Shape shape(const JobSpec& job);
  JobRequest request(JobId id, const JobSpec& job, Time submitted);

 private:
  FilterId models_filter(std::vector<std::string> models);
  template <class Item, class Test>
  FilterId filter(const std::string& reason, const std::vector<Item>& items, Test allows);

  Cluster* cluster_;
  std::map<std::string, FilterId> filters_;  // by reason
};

}  // namespace allot
