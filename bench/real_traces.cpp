#include "real_traces.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness.hpp"
#include "plain_pool.hpp"

namespace allot {
namespace {

Json philly_cluster(const std::string& data) {
  return parse_json(read_input_file(data + "/philly/cluster.json"));
}

Scenario with_philly_jobs(const std::string& data, const Json& cluster) {
  return read_scenario(to_value(cluster), {}, {data + "/philly/philly.csv"});
}

// ElasticFlow's sizes above a node are all whole nodes.
Json elasticflow_jobs(const std::string& path) {
  Json jobs = Json::array();
  for (const Value& row : rows_of(path)) {
    const std::int64_t gpus = std::llround(number_in(row, "num_gpu"));
    jobs.push_back({{"queue", "all"},
                    {"gpus", std::min(gpus, plain_node_gpus)},
                    {"replicas", (gpus + plain_node_gpus - 1) / plain_node_gpus},
                    {"submit", number_in(row, "submission_time")},
                    {"duration", number_in(row, "duration")}});
  }
  return jobs;
}

// REQUIRES: the jobs are in the order of their submission.
std::int64_t nodes_for(const Json& jobs) {
  double gpu_seconds = 0;
  std::int64_t largest = 0;
  for (const Json& job : jobs) {
    gpu_seconds +=
        job["gpus"].get<double>() * job["replicas"].get<double>() * job["duration"].get<double>();
    largest = std::max(largest, job["replicas"].get<std::int64_t>());
  }
  const double span = jobs.back()["submit"].get<double>() - jobs.front()["submit"].get<double>();
  return std::max(largest,
                  static_cast<std::int64_t>(std::ceil(1.3 * gpu_seconds / span / plain_node_gpus)));
}

}  // namespace

RealTrace philly(const std::string& data, std::int64_t percent) {
  Json cluster = philly_cluster(data);
  RealTrace trace{"Philly", with_philly_jobs(data, cluster)};
  // No two replicas of a Philly job fit on one node.
  std::map<std::string, std::int64_t> largest;
  for (const JobSpec& job : trace.scenario.jobs)
    largest[job.user] = std::max<std::int64_t>(largest[job.user], job.replicas);
  std::int64_t all_nodes = 0;
  for (Json& queue : cluster["queues"]) {
    const std::string tenant = queue["name"];
    const std::int64_t stated = queue["quota"].get<std::int64_t>() / plain_node_gpus;
    const std::int64_t nodes = std::max((stated * percent + 50) / 100, largest[tenant]);
    queue["quota"] = nodes * plain_node_gpus;
    queue["weight"] = nodes;
    trace.own_nodes[tenant] = nodes;
    all_nodes += nodes;
  }
  if (percent == 100) return trace;
  cluster["nodes"][0]["count"] = all_nodes;
  trace.name = fmt::format("Philly with quotas at {}%", percent);
  trace.scenario = with_philly_jobs(data, cluster);
  return trace;
}

RealTrace half_of_philly(const std::string& data, bool first) {
  RealTrace trace = philly(data);
  std::vector<JobSpec>& jobs = trace.scenario.jobs;
  const Time last = std::ranges::max_element(jobs, {}, &JobSpec::submit)->submit;
  std::erase_if(jobs, [&](const JobSpec& job) { return (job.submit * 2 < last) != first; });
  trace.name = first ? "Philly's first half" : "Philly's second half";
  return trace;
}

RealTrace elasticflow(const std::string& data, const std::string& name,
                      std::optional<std::int64_t> nodes) {
  Json cluster = philly_cluster(data);
  const Json queue{{"name", "all"}, {"turn", cluster["queues"][0]["turn"]}};
  cluster["queues"] = Json::array({queue});
  cluster["jobs"] = elasticflow_jobs(data + "/elasticflow/" + name + ".csv");
  cluster["nodes"][0]["count"] = nodes.value_or(nodes_for(cluster["jobs"]));
  return {"ElasticFlow's " + name, read_scenario(to_value(cluster))};
}

}  // namespace allot
