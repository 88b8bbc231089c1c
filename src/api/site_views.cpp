#include <unistd.h>

#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "core/inspection.hpp"

namespace allot {
namespace {

Json gpus_to_json(GpuUnits gpus) { return thousandths_to_json(in_thousandths(gpus).value); }

Json allowance_view(const Allowance& allowance, const Rules& rules) {
  Json view = Json::object();
  if (allowance.gpus) view["gpus"] = thousandths_to_json(allowance.gpus->value);
  for (const auto& [model, gpus] : allowance.models)
    view["models"][rules.models[model].reason] = thousandths_to_json(gpus.value);
  if (allowance.cpus) view["cpus"] = thousandths_to_json(allowance.cpus->value);
  if (allowance.memory) view["memory_mib"] = allowance.memory->value;
  return view;
}

Json queue_view(const QueueReport& report, const QueueRules& queue, const Rules& rules) {
  const Json stated{{"quota", allowance_view(queue.quota, rules)},
                    {"limit", allowance_view(queue.limit, rules)},
                    {"lend", allowance_view(queue.lend, rules)}};
  Json by_model = Json::object();
  for (std::size_t model = 0; model < report.use_by_model.size(); ++model)
    by_model[rules.models[model].reason] = gpus_to_json(report.use_by_model[model]);
  return {{"name", report.name},
          {"parent", text_or_null(report.parent)},
          {"quota", gpus_to_json(report.quota)},
          {"limit", stated["limit"].value("gpus", Json())},
          {"lend", stated["lend"].value("gpus", Json())},
          {"weight", thousandths_to_json(queue.weight)},
          {"turn_seconds", queue.turn ? thousandths_to_json(queue.turn->value) : Json()},
          {"share", gpus_to_json(report.share)},
          {"use", gpus_to_json(report.use)},
          {"borrowed", gpus_to_json(report.borrowed)},
          {"waiting", gpus_to_json(report.waiting)},
          {"recent_use", gpus_to_json(report.recent)},
          {"running_jobs", report.running_jobs},
          {"waiting_jobs", report.waiting_jobs},
          {"use_by_model", by_model},
          {"cpus_used", thousandths_to_json(report.host_use.cpus.value)},
          {"memory_used_mib", report.host_use.memory.value},
          {"stated", stated}};
}

Json findings_view(Host& host) {
  const Site& site = host.site();
  Json findings = Json::array();
  for (const auto& some :
       {site.confinement.findings(), gpu_findings(host), host.jobs().findings()}) {
    for (const Finding& finding : some)
      findings.push_back(
          {{"check", finding.check}, {"status", finding.status}, {"detail", finding.detail}});
  }
  if (const std::optional<std::string>& shortage = site.logbook.headroom().shortage()) {
    findings.push_back({{"check", "disk"},
                        {"status", "fail"},
                        {"detail", "no job is taken or started: " + *shortage}});
  }
  return findings;
}

}  // namespace

Json server_view(Host& host, bool brief) {
  const Site& site = host.site();
  const Node& node = site.node();
  return {{"version", ALLOT_VERSION},
          {"pid", getpid()},
          {"user", site.user},
          {"state_folder", site.folder->path()},
          {"config", text_or_null(site.settings.path)},
          {"node", node.name},
          {"labels", node.labels},
          {"cpus", thousandths_to_json(node.capacity.cpus.value)},
          {"memory_mib", node.capacity.memory.value},
          {"disk_mib", node.capacity.disk.value},
          {"driver", text_or_null(site.inventory.driver)},
          {"warnings", brief ? Json() : Json(host.warnings())},
          {"findings", brief ? Json() : findings_view(host)},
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
