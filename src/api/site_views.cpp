#include <unistd.h>

#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "core/inspection.hpp"

namespace allot {
namespace {

Json gpus_to_json(GpuUnits gpus) { return thousandths_to_json(in_thousandths(gpus).value); }

void add_holders(Host& host, Json& gpus) {
  const Site& site = host.site();
  for (const JobId id : jobs_on(site.scheduler.state(), {})) {
    const JobRecord& job = host.jobs().live().at(id);
    for (const Grant& grant : job.grants) {
      Json holder = job_reference(job);
      holder.update({{"user", job.spec.user},
                     {"queue", job.spec.queue},
                     {"share", thousandths_to_json(grant.share.value)}});
      for (const GpuGrant& gpu : grant.gpus) {
        if (const auto index = site.inventory.index_of(gpu.uuid))
          gpus[*index]["jobs"].push_back(holder);
      }
    }
  }
}

void add_state(Host& host, std::size_t index, Json& gpu) {
  const Site& site = host.site();
  if (!site.inventory.gpus[index].unavailable.empty()) return;
  if (const Outage* outage = host.outages().of({0, index})) {
    gpu.update({{"state", outage->state()},
                {"free", 0},
                {"reason", outage->reason.empty() ? "no reason was given" : outage->reason}});
    return;
  }
  const GpuKind& kind = site.cluster.kind_of(0, index);
  const GpuPart left = std::max(site.scheduler.ledger().left(0, index), GpuPart{});
  gpu["free"] = thousandths_to_json(left.value / kind.thousandth().value);
  if (left < kind.whole()) gpu["state"] = left.any() ? "shared" : "busy";
  if (const std::optional<JobId> holder = kept_for(site.scheduler.state(), {0, index})) {
    gpu["held_for"] = job_reference(host.jobs().live().at(*holder));
    if (gpu["state"] == "free") gpu["state"] = "held";
  }
}

Json window_of(const Site& site, const Reservation& reservation) {
  return {{"id", reservation.id},
          {"queue", reservation.queue},
          {"from", site.logbook.date_time(reservation.from)},
          {"until", site.logbook.date_time(reservation.until)},
          {"active", reservation.from <= site.now()}};
}

void add_reservations(Host& host, Json& gpus) {
  for (const Booking& booking : host.reservations().bookings()) {
    const Json window = window_of(host.site(), booking.reservation);
    for (const Target& target : booking.gpus) {
      Json& gpu = gpus[target.gpu.value_or(0)];
      gpu["reservations"].push_back(window);
      if (window["active"] && gpu["state"] == "free") gpu["state"] = "reserved";
    }
  }
}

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

}  // namespace

Json server_view(Host& host) {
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
          {"warnings", host.stray_queues()},
          {"pretend", site.inventory.pretend}};
}

Json gpus_view(const Inventory& inventory) {
  Json gpus = Json::array();
  for (const GpuDevice& gpu : inventory.gpus) {
    Json slices = Json::array();
    for (const MigSlice& slice : gpu.slices)
      slices.push_back({{"uuid", slice.uuid}, {"profile", slice.profile}});
    gpus.push_back({{"index", gpus.size()},
                    {"uuid", text_or_null(gpu.uuid)},
                    {"model", gpu.model},
                    {"memory_mib", gpu.memory.any() ? Json(gpu.memory.value) : Json()},
                    {"island", gpu.island},
                    {"numa", gpu.numa},
                    {"state", gpu.unavailable.empty() ? "free" : "unavailable"},
                    {"free", gpu.unavailable.empty() ? 1 : 0},
                    {"jobs", Json::array()},
                    {"reason", text_or_null(gpu.unavailable)},
                    {"held_for", nullptr},
                    {"reservations", Json::array()},
                    {"mig_slices", slices},
                    {"pretend", inventory.pretend}});
  }
  return gpus;
}

Json gpus_view(Host& host) {
  Json gpus = gpus_view(host.site().inventory);
  for (std::size_t index = 0; index < gpus.size(); ++index) add_state(host, index, gpus[index]);
  add_holders(host, gpus);
  add_reservations(host, gpus);
  return gpus;
}

Json queues_view(const Site& site) {
  std::map<std::string_view, const QueueRules*> configured;
  for (const QueueRules& queue : site.rules.queues) configured[queue.name] = &queue;
  std::vector<QueueReport> reports = queue_reports(site.scheduler.state(), site.now());
  // The scheduler learns of the user's own queue only with its first job.
  if (configured.empty() && std::ranges::count(reports, site.user, &QueueReport::name) == 0)
    reports.push_back({site.user});
  Json queues = Json::array();
  for (const QueueReport& report : reports) {
    const auto rules = configured.find(report.name);
    const bool in_use = report.running_jobs + report.waiting_jobs > 0;
    if (!in_use && !site.settings.has_queue(report.name, site.user)) continue;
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
