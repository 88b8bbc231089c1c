#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/privacy.hpp"

namespace allot::handlers {

Answer job_telemetry(Host& host, const Request& request, const JobRecord& job) {
  const Observer& observer = host.observer();
  const bool brief = number_in(request, "brief") != 0;
  return json_response({{"now", job_reading_view(observer.reading_of(job.id))},
                        {"series", brief ? Json() : observer.series_view(job.id)},
                        {"pretend", job.pretend}});
}

Answer list_findings(Host& host, const Request& request) {
  const Viewer viewer(host, request.caller);
  Json list = host.observer().findings().view(
      number_in(request, "all") != 0,
      [&](const telemetry::Finding& finding) { return viewer.may_see(finding); });
  for (Json& finding : list) finding["pretend"] = host.site().inventory.pretend;
  return json_response(list);
}

}  // namespace allot::handlers
