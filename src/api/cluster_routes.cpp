#include "api/cluster_routes.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "accounts/queue_view.hpp"
#include "api/page.hpp"
#include "api/reporting.hpp"
#include "core/inspection.hpp"
#include "kube/driver/leader.hpp"
#include "kube/driver/views.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Answer = std::optional<Response>;

class Routes {
 public:
  Routes(kube::Leader& leader, Clearance clearance, const Request& request)
      : leader_(&leader),
        scene_(&leader.scene()),
        sees_(std::move(clearance)),
        request_(&request) {}

  Answer answer() {
    constexpr std::string_view jobs = "/v1/jobs/";
    const std::string& path = request_->path;
    if (request_->method == "POST" && path == "/v1/fit")
      return cluster_fit(*leader_, sees_, *request_);
    if (request_->method == "POST" && path == "/v1/dashboard")
      return json_response({{"url", request_->tcp_url(request_->local)}});
    if (request_->method != "GET") {
      return error_response(
          405,
          "on Kubernetes allot only answers questions; change pods and Queues with kubectl, "
          "and submit with --image");
    }
    if (path == "/v1/jobs") return list_jobs();
    if (path == "/v1/events") return list_events();
    if (path == "/v1/queues") return json_response(queues());
    if (path == "/v1/gpus") return cluster_gpus(*leader_, sees_, *request_);
    if (path == "/v1/findings") return cluster_findings(*leader_, sees_, *request_);
    if (path == "/v1/server") return show_server();
    if (path == "/v1/overview") return cluster_overview(*leader_, sees_, queues());
    if (path.starts_with("/v1/reports/")) return cluster_report(*leader_, sees_, *request_);
    if (path == "/v1/scenario" || path == "/v1/accounts" || path == "/metrics")
      return about_all(path);
    if (!path.starts_with(jobs)) return no_route();
    const std::size_t end = std::min(path.find('/', jobs.size()), path.size());
    return about_job(path.substr(jobs.size(), end - jobs.size()), path.substr(end));
  }

 private:
  Response no_route() const {
    return error_response(404, "no route for GET " + request_->path + " on Kubernetes");
  }
  Store& store() const { return scene_->history.store(); }

  Response about_all(const std::string& path) const {
    if (!sees_.everywhere)
      return error_response(403, path + " is for those who may list the pods of all namespaces");
    if (path == "/v1/scenario") return json_response(kube::scenario_view(*scene_));
    if (path == "/metrics") return cluster_metrics(*leader_);
    return page_of(store(), Log::accounts, *request_, [](Json event) { return event; });
  }

  const kube::Gang* live(JobId id) const {
    const kube::Gang* gang = scene_->roster.gang(id);
    return gang != nullptr && !gang->foreign && gang->announced ? gang : nullptr;
  }

  // Null if the caller may not see it.
  Json view_of(const std::string& record) const {
    Json view = Json::parse(record);
    if (!sees_(view.at("namespace"))) return nullptr;
    if (const kube::Gang* gang = live(view.at("id"))) return kube::job_view(*scene_, *gang, sees_);
    view.erase("kept");
    return view;
  }

  Response list_jobs() {
    Page page;
    JobId after = number_in(*request_, "after");
    if (number_in(*request_, "all") == 0) {
      const std::map<JobId, kube::Gang>& gangs = scene_->roster.gangs();
      for (auto next = gangs.upper_bound(after); next != gangs.end() && !page.full(); ++next) {
        const kube::Gang* gang = live(next->first);
        if (gang != nullptr && !gang->ending && sees_(gang->space))
          page.add(kube::job_view(*scene_, *gang, sees_));
      }
      return page.response();
    }
    if (scene_->history.has_unsaved()) scene_->history.commit(*scene_);
    for (bool more = true; more && !page.full();) {
      const std::vector<std::string> records = store().jobs(false, after, page_size);
      for (const std::string& record : records) {
        if (const Json view = view_of(record); !view.is_null() && !page.full()) page.add(view);
      }
      more = !records.empty();
      if (more) after = Json::parse(records.back()).at("id");
    }
    return page.response();
  }

  Response list_events() const {
    return page_of(store(), Log::events, *request_, [this](Json event) -> Json {
      // What is about a node is of no namespace.
      if (event.contains("namespace") && !sees_(event["namespace"])) return nullptr;
      if (event.contains("for_namespace") && !sees_(event["for_namespace"])) {
        event["for"] = "job " + event.at("for_id").dump();
        event.erase("for_namespace");
      }
      return event;
    });
  }

  Json queues() const {
    const Rules& rules = scene_->world.queues.rules();
    Json queues = Json::array();
    for (const QueueReport& report : queue_reports(scene_->board().state(), scene_->now)) {
      const auto stated = std::ranges::find(rules.queues, report.name, &QueueRules::name);
      const bool configured = stated != rules.queues.end();
      // The others are named after namespaces, or gather what belongs to no queue.
      const bool gathers = report.name.starts_with('(');
      const bool shown =
          gathers ? report.use.any()
                  : sees_(report.name) && (rules.queues.empty() || report.running_jobs > 0);
      if (!configured && !shown) continue;
      queues.push_back(queue_view(report, configured ? *stated : QueueRules{}, rules));
      queues.back()["shadow"] = scene_->options->shadow;
    }
    return queues;
  }

  Response show_server() const {
    const Cluster& cluster = scene_->board().cluster;
    const Config& config = scene_->world.queues.config();
    std::vector<std::string> warnings = budget_warnings(config.budgets, config.nodes, cluster);
    std::ranges::move(leader_->observer().warnings(), std::back_inserter(warnings));
    if (std::string trouble = scene_->world.trouble(); !trouble.empty())
      warnings.insert(warnings.begin(), std::move(trouble));
    return json_response(
        {{"version", ALLOT_VERSION},
         {"pid", getpid()},
         {"state_folder", std::filesystem::path(scene_->options->journal).parent_path().string()},
         {"kubernetes", scene_->client.server()},
         {"shadow", scene_->options->shadow},
         {"nodes", cluster.nodes.size()},
         {"gpus", thousandths_to_json(cluster.offered_gpus().value)},
         {"warnings", warnings},
         {"findings", Json::array()},
         {"pretend", false}});
  }

  // The newest job that goes by it.
  JobId id_of(std::string name) const {
    const std::size_t colon = name.find(':');
    if (colon == std::string::npos)
      return read_integer({Value::Kind::text, "id", name}, 0, unlimited);
    name[colon] = '/';
    JobId newest = 0;
    for (const auto& [id, gang] : scene_->roster.gangs()) {
      if (live(id) != nullptr && name.starts_with(gang.space) &&
          std::ranges::count(kube::names_of(gang), name) > 0)
        newest = id;
    }
    return newest > 0 ? newest : scene_->history.closed_as(name);
  }

  Answer about_job(std::string name, const std::string& rest) const {
    const JobId id = id_of(name);
    const kube::Gang* gang = live(id);
    const std::optional<std::string> record = gang ? std::nullopt : store().job(id);
    Json view = record ? view_of(*record) : Json();
    if (gang != nullptr && sees_(gang->space)) {
      view = kube::job_view(*scene_, *gang, sees_);
      kube::add_sources(*scene_, *gang, view);
    }
    std::ranges::replace(name, ':', '/');
    if (view.is_null())
      return error_response(404, "there is no job " + printable(name) + " that you may see");
    if (rest == "/why") {
      if (gang != nullptr) return json_response(kube::why_view(*scene_, *gang, sees_));
      Json why{{"reason", view.at("message")}, {"refusal", nullptr}};
      for (const char* key : {"id", "name", "state", "failed_in", "last_eviction", "shadow"})
        why[key] = view.at(key);
      return json_response(why);
    }
    if (rest == "/telemetry") return cluster_job_telemetry(*leader_, id);
    if (rest == "/logs") return error_response(404, "Kubernetes keeps the logs: use kubectl logs");
    if (!rest.empty() && rest != "/wait") return no_route();
    const auto state = request_->query.find("while");
    const bool unchanged = state == request_->query.end() || view.at("state") == state->second;
    if (rest == "/wait" && view.at("ended_at").is_null() && unchanged) return std::nullopt;
    return json_response(view);
  }

  kube::Leader* leader_;
  kube::Scene* scene_;
  Clearance sees_;
  const Request* request_;
};

}  // namespace

std::optional<Response> route_cluster(kube::Leader& leader, const Clearance& clearance,
                                      const Request& request) {
  try {
    return Routes(leader, clearance, request).answer();
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const std::exception& error) {
    // A question changes nothing, so it must not be a way to stop the scheduler.
    return error_response(500, error.what());
  }
}

}  // namespace allot
