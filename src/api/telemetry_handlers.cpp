#include "api/handlers.hpp"

namespace allot::handlers {

Answer job_telemetry(Host& /*host*/, const Request& /*request*/, const JobRecord& /*job*/) {
  return Response{501};
}
Answer list_findings(Host& /*host*/, const Request& /*request*/) { return Response{501}; }

}  // namespace allot::handlers
