#include "api/cluster_routes.hpp"

namespace allot {

Response cluster_gpus(kube::Leader& /*leader*/, const Clearance& /*clearance*/) { return {501}; }
Response cluster_findings(kube::Leader& /*leader*/, const Clearance& /*clearance*/,
                          const Request& /*request*/) {
  return {501};
}
Response cluster_job_telemetry(kube::Leader& /*leader*/, JobId /*job*/) { return {501}; }

}  // namespace allot
