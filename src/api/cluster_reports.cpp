#include <nlohmann/json.hpp>

#include "accounts/fits.hpp"
#include "accounts/overview.hpp"
#include "accounts/prospects.hpp"
#include "api/cluster_routes.hpp"
#include "api/metrics.hpp"
#include "api/reporting.hpp"
#include "kube/driver/leader.hpp"
#include "kube/driver/views.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

bool is_live(const kube::Gang& gang) { return !gang.foreign && gang.announced && !gang.ending; }

Millis age_of(const kube::Gang& gang, Time now) {
  const kube::Career& career = gang.career;
  return now - career.started.value_or(career.stopped.value_or(career.submitted));
}

// A queue that is not configured is named after a namespace.
Json prospects_for(const kube::Scene& scene, const Accounts& accounts, const Clearance& sees) {
  Json now = prospects(accounts);
  const auto is_hidden = [&](const Json& excess) {
    return excess["kind"] == "queue" && !sees(excess["name"]) &&
           scene.world.queues.config().queues.find(excess["name"]) == nullptr;
  };
  std::erase_if(now["oversubscribed"].get_ref<Json::array_t&>(), is_hidden);
  return now;
}

}  // namespace

std::optional<Response> cluster_report(kube::Leader& leader, const Clearance& clearance,
                                       const Request& request) {
  kube::Scene& scene = leader.scene();
  const Store& journal = scene.history.store();
  const ReportQuery query = report_query_of(request, journal);
  if (journal.path() == ":memory:")
    return error_response(503, "there are no reports, because allot cannot write its state folder");
  ReportBasis basis = leader.books().prepare_report();
  basis.audience = {clearance.everywhere, clearance.spaces};
  Json more{{"shadow", scene.options->shadow}};
  if (wants_prospects(request, query))
    more["now"] = prospects_for(scene, leader.books().draw_up(), clearance);
  report_later(leader.books().loop(), request, journal, query, std::move(basis), more);
  return std::nullopt;
}

Response cluster_fit(kube::Leader& leader, const Clearance& clearance, const Request& request) {
  const kube::Scene& scene = leader.scene();
  const Config& config = scene.world.queues.config();
  const Value keys = fit_keys_in(request);
  // With no queues configured, the queue that is named is a namespace's own.
  const Value* queue = stated(keys, "queue");
  const Person person{queue ? read_name(*queue) : "default", "", {}, true, true};
  const JobSpec job = read_queued_job(keys, config, person, Driver::kubernetes);
  if (const std::optional<std::string> above = above_max(config, job)) throw InputError(*above);
  return json_response(replicas_that_fit(kube::question_for(scene, clearance), job, true));
}

Response cluster_overview(kube::Leader& leader, const Clearance& clearance, const Json& queues) {
  const kube::Scene& scene = leader.scene();
  const kube::Books& books = leader.books();
  const Accounts accounts = books.draw_up();
  const auto occupant = [&](JobId job) {
    const kube::Gang* gang = scene.roster.gang(kube::gang_id(job));
    const bool known = gang != nullptr && !gang->foreign && clearance(gang->space);
    return Occupant{known ? std::optional(gang->id) : std::nullopt, books.use_of(job)};
  };
  Json jobs = Json::array();
  for (const auto& [id, gang] : scene.roster.gangs()) {
    if (is_live(gang) && clearance(gang.space))
      jobs.push_back(job_line(id, gang.spec, kube::state_of(gang), age_of(gang, scene.now)));
  }
  return json_response(
      {{"driver", "kubernetes"},
       {"name", scene.client.server()},
       {"time", format_date_time(scene.now)},
       {"shadow", scene.options->shadow},
       {"nodes", node_map(accounts, books.tariff(), occupant)},
       {"jobs", std::move(jobs)},
       {"last_job", leader.scene().history.store().last_job(kube::first_foreign_id)},
       {"queues", queues},
       {"now", prospects_for(scene, accounts, clearance)}});
}

Response cluster_metrics(kube::Leader& leader) {
  kube::Scene& scene = leader.scene();
  const Accounts accounts = leader.books().draw_up();
  MetricSources sources{&accounts, &scene.history.store(), &leader.observer().findings(),
                        [&](const Target& gpu) { return leader.observer().reading_of(gpu); }};
  sources.journal_is_full = scene.history.is_failing();
  for (const auto& [id, gang] : scene.roster.gangs()) {
    if (is_live(gang)) sources.count_job(kube::state_of(gang), age_of(gang, scene.now));
  }
  return metrics_page(&sources);
}

}  // namespace allot
