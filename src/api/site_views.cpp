#include <unistd.h>

#include <nlohmann/json.hpp>

#include "accounts/queue_view.hpp"
#include "api/views.hpp"
#include "core/inspection.hpp"
#include "core/tenure.hpp"
#include "os/process.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Json diagnostics_view(Host& host) {
  const Site& site = host.site();
  Json diagnostics = Json::array();
  for (const auto& some :
       {site.confinement.diagnostics(), gpu_diagnostics(host), host.jobs().diagnostics()}) {
    for (const Diagnostic& diagnostic : some)
      diagnostics.push_back({{"check", diagnostic.check},
                             {"status", diagnostic.status},
                             {"detail", diagnostic.detail}});
  }
  if (const std::optional<std::string>& shortage = site.logbook.headroom().shortage()) {
    diagnostics.push_back({{"check", "disk"},
                           {"status", "fail"},
                           {"detail", "no job is taken or started: " + *shortage}});
  }
  // The server counts time from its start, so that setting the date moves no limit.
  const Millis ahead = site.logbook.since_1970(site.now()) - Millis{wall_clock_ms()};
  if (const std::int64_t minutes = std::abs(ahead.value) / 60'000; minutes > 0) {
    diagnostics.push_back(
        {{"check", "clock"},
         {"status", "warn"},
         {"detail", "the server's date is " + format_duration({minutes * 60'000}) +
                        (ahead > Millis{} ? " ahead of the machine's, which was set back; it makes "
                                            "up for that while it is stopped"
                                          : " behind the machine's; restart the server")}});
  }
  return diagnostics;
}

}  // namespace

Json server_view(Host& host, bool brief) {
  const Site& site = host.site();
  const Node& node = site.node();
  const Tenure* tenure = tenure_of(site.scheduler.state(), 0);
  return {{"version", ALLOT_VERSION},
          {"pid", getpid()},
          {"user", site.user},
          {"state_folder", site.folder->path()},
          {"config", text_or_null(site.settings.path)},
          {"node", node.name},
          {"labels", node.labels},
          {"owner", tenure != nullptr ? text_or_null(tenure->owner) : Json()},
          {"cpus", thousandths_to_json(node.capacity.cpus.value)},
          {"memory_mib", node.capacity.memory.value},
          {"disk_mib", node.capacity.disk.value},
          {"driver", text_or_null(site.inventory.driver)},
          {"warnings", brief ? Json() : Json(host.warnings())},
          {"findings", brief ? Json() : diagnostics_view(host)},
          {"pretend", site.inventory.pretend}};
}

Json window_of(const Site& site, const Reservation& reservation) {
  return {{"id", reservation.id},
          {"queue", reservation.queue},
          {"from", site.logbook.date_time(reservation.from)},
          {"until", site.logbook.date_time(reservation.until)},
          {"active", reservation.from <= site.now()}};
}

Json queues_view(const Site& site, const std::string& user) {
  std::map<std::string_view, const QueueRules*> configured;
  for (const QueueRules& queue : site.rules.queues) configured[queue.name] = &queue;
  std::vector<QueueReport> reports = queue_reports(site.scheduler.state(), site.now());
  // The scheduler learns of the user's own queue only with its first job.
  if (configured.empty() && std::ranges::count(reports, user, &QueueReport::name) == 0)
    reports.push_back({user});
  Json queues = Json::array();
  for (const QueueReport& report : reports) {
    const auto rules = configured.find(report.name);
    const bool in_use = report.running_jobs + report.waiting_jobs > 0;
    if (!in_use && !site.settings.has_queue(report.name)) continue;
    queues.push_back(
        queue_view(report, rules == configured.end() ? QueueRules{} : *rules->second, site.rules));
    queues.back()["pretend"] = site.inventory.pretend;
  }
  return queues;
}

Json reservations_view(Host& host) {
  Json list = Json::array();
  for (const Booking& booking : host.reservations().bookings()) {
    const Reservation& reservation = booking.reservation;
    Json& view = list.emplace_back(window_of(host.site(), reservation));
    view.update({{"gpus", reservation.gpus},
                 {"models", host.reservations().models_of(reservation.id)},
                 {"set_aside", Json::array()},
                 {"in_the_way", Json::array()},
                 {"pretend", host.site().inventory.pretend}});
    for (const Target& target : booking.gpus) view["set_aside"].push_back(target.gpu.value_or(0));
    for (const JobId id : booking.in_the_way)
      view["in_the_way"].push_back(job_reference(host.jobs().live().at(id)));
  }
  return list;
}

}  // namespace allot
