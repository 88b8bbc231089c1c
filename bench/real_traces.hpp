#pragma once

#include <map>
#include <string>

#include "spec/scenario.hpp"

// Scenarios made from public traces. All have the defaults and the `turn` of philly/cluster.json.
namespace allot {

struct RealTrace {
  std::string name;
  Scenario scenario;
  // By tenant, which is a job's `user`: its quota in nodes. Empty if there is only one.
  std::map<std::string, std::int64_t> own_nodes;
};

// Philly, with each tenant's quota and weight at `percent` of cluster.json's. A quota stays whole
// nodes, and enough for the tenant's largest job. The cluster is the sum of the quotas.
RealTrace philly(const std::string& data, std::int64_t percent = 100);

// The jobs of Philly that are submitted in the first or the second half of its time span.
RealTrace half_of_philly(const std::string& data, bool first);

// The sizes, submit times and durations of one of ElasticFlow's traces, in one queue. Without
// `nodes` the cluster is sized as Philly's quotas are: 1.3 times the mean demand, and at least the
// largest job.
RealTrace elasticflow(const std::string& data, const std::string& name,
                      std::optional<std::int64_t> nodes);

}  // namespace allot
