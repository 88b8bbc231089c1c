#pragma once

#include <optional>
#include <set>

#include "api/http.hpp"
#include "core/placement.hpp"

namespace allot {

namespace kube {
class Leader;
}

// The namespaces whose jobs a caller may see.
struct Clearance {
  bool everywhere = false;
  std::set<std::string> spaces;

  bool operator()(const std::string& space) const { return everywhere || spaces.contains(space); }
};

// Answers a request under /v1/ about a cluster. Nothing, if it waits for a change.
std::optional<Response> route_cluster(kube::Leader& leader, const Clearance& clearance,
                                      const Request& request);

// cluster_reports.cpp
// Nothing: the request's errand answers it.
std::optional<Response> cluster_report(kube::Leader& leader, const Clearance& clearance,
                                       const Request& request);
Response cluster_fit(kube::Leader& leader, const Clearance& clearance, const Request& request);
Response cluster_overview(kube::Leader& leader, const Clearance& clearance, const Json& queues);
Response cluster_metrics(kube::Leader& leader);

// cluster_telemetry.cpp
Response cluster_gpus(kube::Leader& leader, const Clearance& clearance, const Request& request);
Response cluster_findings(kube::Leader& leader, const Clearance& clearance, const Request& request);
// REQUIRES: the caller may see the job.
Response cluster_job_telemetry(kube::Leader& leader, JobId job);

}  // namespace allot
