#include "api/routes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "spec/units.hpp"

namespace allot {
namespace handlers {

Response json_response(const Json& json, unsigned status) { return {status, dump(json) + "\n"}; }

std::int64_t number_in(const Request& request, const char* name) {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return 0;
  return read_integer({Value::Kind::text, name, found->second}, 0, unlimited);
}

namespace {

// A launch holds the job's environment, and only the `allot run` that sent that gets it back.
template <auto handler>
Answer for_its_client(Host& host, const Request& request, const JobRecord& job) {
  if (job.submitter.client && job.submitter.client->pid == request.peer.pid)
    return handler(host, request, job);
  return error_response(403, "only the job's own `allot run` may ask that");
}

template <class Handler>
struct Route {
  std::string_view method;
  std::string_view path;
  Handler* handler;
};

constexpr auto routes = std::to_array<Route<Answer(Host&, const Request&)>>({
    {"POST", "/v1/jobs", submit},
    {"GET", "/v1/jobs", list_jobs},
    {"GET", "/v1/events", list_events},
    {"GET", "/v1/gpus", list_gpus},
    {"GET", "/v1/server", show_server},
    {"GET", "/v1/queues", list_queues},
    {"POST", "/v1/dry-run", dry_run},
    {"POST", "/v1/reload", reload},
    {"POST", "/v1/drain", drain},
    {"POST", "/v1/fail", fail},
    {"POST", "/v1/resume", resume},
    {"POST", "/v1/reservations", reserve},
    {"GET", "/v1/reservations", list_reservations},
});

// After /v1/jobs/ID.
constexpr auto job_routes = std::to_array<Route<Answer(Host&, const Request&, const JobRecord&)>>({
    {"GET", "", show},
    {"GET", "/why", why},
    {"GET", "/wait", wait},
    {"GET", "/logs", logs},
    {"POST", "/cancel", cancel},
    {"GET", "/launch", for_its_client<launch>},
    {"GET", "/stop", for_its_client<await_stop>},
    {"POST", "/exit", for_its_client<report_exit>},
});

// After /v1/reservations/ID.
constexpr auto reservation_routes =
    std::to_array<Route<Answer(Host&, const Request&, ReservationId)>>({
        {"POST", "/cancel", cancel_reservation},
    });

template <class Routes, class... Arguments>
Answer dispatch(const Routes& table, std::string_view path, Host& host, const Request& request,
                const Arguments&... arguments) {
  bool known = false;
  for (const auto& entry : table) {
    if (entry.path != path) continue;
    if (entry.method == request.method) return entry.handler(host, request, arguments...);
    known = true;
  }
  return error_response(known ? 405 : 404,
                        fmt::format("no route for {} {}", request.method, request.path));
}

// If the path is `prefix` and an id, returns that and leaves what follows it.
std::optional<std::int64_t> take_id(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return std::nullopt;
  path.remove_prefix(prefix.size());
  const std::string id(path.substr(0, path.find('/')));
  path.remove_prefix(id.size());
  return read_integer({Value::Kind::text, "id", id}, 0, unlimited);
}

Answer answer(Host& host, const Request& request) {
  std::string_view path = request.path;
  if (const auto id = take_id(path, "/v1/reservations/"))
    return dispatch(reservation_routes, path, host, request, *id);
  const std::optional<JobId> id = take_id(path, "/v1/jobs/");
  if (!id) return dispatch(routes, path, host, request);
  // Open requests are asked again at every change, so a live job is not copied for them.
  if (const auto live = host.jobs().live().find(*id); live != host.jobs().live().end())
    return dispatch(job_routes, path, host, request, live->second);
  const std::optional<JobRecord> ended = host.jobs().find(*id);
  if (!ended) return error_response(404, fmt::format("there is no job {}", *id));
  return dispatch(job_routes, path, host, request, *ended);
}

}  // namespace
}  // namespace handlers

std::optional<Response> route(Host& host, const Request& request) {
  if (request.peer.uid != geteuid()) {
    return error_response(403, "this server serves only " + host.site().user + ", who started it");
  }
  try {
    return handlers::answer(host, request);
  } catch (const JobError& error) {
    return handlers::json_response({{"error", error.what()}, {"index", error.index}},
                                   error.never_fits ? 422 : 400);
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const std::exception& error) {
    // A change that broke off half-way may have left memory ahead of the journal; a read cannot.
    if (request.method != "GET" && request.path != "/v1/dry-run") throw;
    return error_response(500, error.what());
  }
}

}  // namespace allot
