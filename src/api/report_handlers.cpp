#include <nlohmann/json.hpp>

#include "accounts/overview.hpp"
#include "accounts/prospects.hpp"
#include "api/handlers.hpp"
#include "api/metrics.hpp"
#include "api/reporting.hpp"
#include "api/views.hpp"

namespace allot::handlers {
namespace {

Json job_lines(Host& host) {
  const Time now = host.site().now();
  Json lines = Json::array();
  for (const auto& [id, job] : host.jobs().live()) {
    if (job.is_crew()) continue;
    lines.push_back(job_line(id, job.spec, to_string(job.state), now - job.since));
    if (job.task)
      lines.back()["name"] = job.spec.name + "[" + std::to_string(job.task->index) + "]";
    if (job.is_array()) lines.back()["name"] = job.spec.name + "[" + job.spec.array.text() + "]";
  }
  return lines;
}

}  // namespace

Answer report(Host& host, const Request& request) {
  const Store& journal = host.site().logbook.store();
  const ReportQuery query = report_query_of(request, journal);
  ReportBasis basis = host.books().prepare_report(host);
  basis.audience = {host.is_admin(request.caller), {request.caller.name}};
  Json more{{"pretend", host.site().inventory.pretend}};
  if (wants_prospects(request, query)) more["now"] = prospects(draw_up(host));
  report_later(host.loop(), request, journal, query, std::move(basis), more);
  return std::nullopt;
}

Answer fit(Host& host, const Request& request) {
  return json_response(host.fit(fit_keys_in(request), request.caller));
}

Answer list_accounts(Host& host, const Request& request) {
  return page_of(host.site().logbook.store(), Log::accounts, request,
                 [](Json event) { return event; });
}

Answer overview(Host& host, const Request& request) {
  const Site& site = host.site();
  const Accounts accounts = draw_up(host);
  const std::map<std::string, std::string>& owners = host.books().tariff().owners;
  const bool owns =
      !owners.empty() &&
      is_owner(owners.begin()->second, request.caller.as_person(site.settings.config.admins));
  const auto occupant = [&](JobId id) { return Occupant{public_id(id), use_of(host, id)}; };
  return json_response({{"driver", "server"},
                        {"name", site.node().name},
                        {"time", site.logbook.date_time(site.now())},
                        {"pretend", site.inventory.pretend},
                        {"user", request.caller.name},
                        {"admin", host.is_admin(request.caller)},
                        {"owns", owns},
                        {"nodes", node_map(accounts, host.books().tariff(), occupant)},
                        {"jobs", job_lines(host)},
                        {"last_job", host.jobs().next_id() - 1},
                        {"queues", queues_view(site, request.caller.name)},
                        {"now", prospects(accounts)}});
}

Answer metrics(Host& host, const Request& /*request*/) {
  Site& site = host.site();
  const Accounts accounts = draw_up(host);
  MetricSources sources{&accounts, &site.logbook.store(), &host.observer().findings(),
                        [&](const Target& gpu) { return host.observer().reading_of(gpu); }};
  sources.journal_is_full = site.logbook.headroom().shortage().has_value();
  for (const auto& [id, job] : host.jobs().live()) {
    if (!job.is_crew() && !job.is_array())
      sources.count_job(to_string(job.state), site.now() - job.since);
  }
  return metrics_page(&sources);
}

Answer open_dashboard(Host& host, const Request& request) {
  const std::string url = request.tcp_url(request.local && host.is_admin(request.caller));
  if (url.empty()) {
    throw Forbidden(
        "this server has no TCP port for a browser. An administrator can give it one with "
        "--listen, or open one on loopback by running allot dashboard");
  }
  return json_response({{"url", url}});
}

}  // namespace allot::handlers
