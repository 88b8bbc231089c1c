#include "api/routes.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/privacy.hpp"
#include "spec/units.hpp"

namespace allot {
namespace handlers {

namespace {

// Who may use a route.
enum class For {
  anyone,  // its handler sees to anything private, and to what a machine's owner may do
  admins,
  owner,    // of the job, and administrators
  account,  // the job's own uid on the Unix socket
  client,   // and only the very process, an `allot run`, that started the job
};

template <class Handler>
struct Route {
  std::string_view method;
  std::string_view path;
  For who;
  Handler* handler;
};

constexpr auto routes = std::to_array<Route<Answer(Host&, const Request&)>>({
    {"POST", "/v1/jobs", For::anyone, submit},
    {"GET", "/v1/jobs", For::anyone, list_jobs},
    {"POST", "/v1/cancel", For::anyone, cancel_matching},
    {"GET", "/v1/events", For::anyone, list_events},
    {"GET", "/v1/accounts", For::admins, list_accounts},
    {"GET", "/v1/reports/capacity", For::anyone, report},
    {"GET", "/v1/reports/usage", For::anyone, report},
    {"GET", "/v1/reports/stages", For::anyone, report},
    {"GET", "/v1/reports/owner", For::anyone, report},
    {"POST", "/v1/fit", For::anyone, fit},
    {"GET", "/metrics", For::anyone, metrics},
    {"GET", "/v1/overview", For::anyone, overview},
    {"POST", "/v1/dashboard", For::anyone, open_dashboard},
    {"GET", "/v1/gpus", For::anyone, list_gpus},
    {"GET", "/v1/server", For::anyone, show_server},
    {"GET", "/v1/queues", For::anyone, list_queues},
    {"POST", "/v1/dry-run", For::anyone, dry_run},
    {"POST", "/v1/reload", For::admins, reload},
    {"POST", "/v1/drain", For::admins, drain},
    {"POST", "/v1/fail", For::admins, fail},
    {"POST", "/v1/withdraw", For::anyone, withdraw},
    {"POST", "/v1/resume", For::anyone, resume},
    {"GET", "/v1/findings", For::anyone, list_findings},
    {"POST", "/v1/reservations", For::admins, reserve},
    {"GET", "/v1/reservations", For::anyone, list_reservations},
    {"POST", "/v1/tokens", For::anyone, create_token},
    {"GET", "/v1/tokens", For::anyone, list_tokens},
});

// After /v1/jobs/ID.
constexpr auto job_routes = std::to_array<Route<Answer(Host&, const Request&, const JobRecord&)>>({
    {"GET", "", For::anyone, show},
    {"GET", "/why", For::anyone, why},
    {"GET", "/wait", For::anyone, wait},
    {"GET", "/logs", For::owner, logs},
    {"GET", "/telemetry", For::owner, job_telemetry},
    {"POST", "/cancel", For::owner, cancel},
    {"POST", "/update", For::owner, update},
    {"GET", "/exec", For::account, exec},
    {"GET", "/launch", For::client, launch},
    {"GET", "/stop", For::client, await_stop},
    {"POST", "/join", For::account, join},
    {"POST", "/stage", For::client, report_stage},
    {"POST", "/exit", For::client, report_exit},
});

// After /v1/reservations/ID.
constexpr auto reservation_routes =
    std::to_array<Route<Answer(Host&, const Request&, ReservationId)>>({
        {"POST", "/cancel", For::admins, cancel_reservation},
    });

// After /v1/tokens/ID.
constexpr auto token_routes = std::to_array<Route<Answer(Host&, const Request&, TokenId)>>({
    {"POST", "/revoke", For::anyone, revoke_token},
});

// These throw Forbidden.
void check_caller(For who, Host& host, const Request& request, std::int64_t /*id*/ = 0) {
  if (who == For::anyone || host.is_admin(request.caller)) return;
  throw Forbidden("only administrators may do that, and " + request.caller.name + " is not one");
}

void check_caller(For who, Host& host, const Request& request, const JobRecord& job) {
  if (who == For::anyone || who == For::admins) {
    check_caller(who, host, request);
  } else if (who == For::owner) {
    if (Viewer(host, request.caller).acts_for(job)) return;
    throw Forbidden(fmt::format("{} belongs to {}; only they and administrators may do that",
                                job.label(), job.spec.user));
  } else {
    const std::optional<ProcessId>& client = job.submitter.client;
    if (request.local && request.peer.uid == job.submitter.account.uid &&
        (who == For::account || (client && request.peer.pid == client->pid))) {
      if (request.method == "POST") body_of(request);  // for its limits
      return;
    }
    if (who == For::client) throw Forbidden("only the job's own `allot run` may ask that");
    throw Forbidden(fmt::format("only {} may run a command in {}, and only on the server's machine",
                                job.spec.user, job.label()));
  }
}

template <class Routes, class... Arguments>
Answer dispatch(const Routes& table, std::string_view path, Host& host, const Request& request,
                const Arguments&... arguments) {
  bool known = false;
  for (const auto& entry : table) {
    if (entry.path != path) continue;
    known = true;
    if (entry.method != request.method) continue;
    check_caller(entry.who, host, request, arguments...);
    return entry.handler(host, request, arguments...);
  }
  return error_response(known ? 405 : 404,
                        fmt::format("no route for {} {}", request.method, request.path));
}

// If the path is `prefix` and an id, returns that and leaves what follows it.
std::optional<Value> take_id(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return std::nullopt;
  path.remove_prefix(prefix.size());
  const std::string id(path.substr(0, path.find('/')));
  path.remove_prefix(id.size());
  return Value{Value::Kind::text, "id", id};
}

std::int64_t read_id(const Value& id) { return read_integer(id, 0, unlimited); }

Answer answer(Host& host, const Request& request) {
  std::string_view path = request.path;
  if (const auto id = take_id(path, "/v1/reservations/"))
    return dispatch(reservation_routes, path, host, request, read_id(*id));
  if (const auto id = take_id(path, "/v1/tokens/"))
    return dispatch(token_routes, path, host, request, read_id(*id));
  const std::optional<Value> id = take_id(path, "/v1/jobs/");
  if (!id) return dispatch(routes, path, host, request);
  const std::optional<JobRef> parsed = JobRef::parse(id->text);
  const JobRef ref = parsed ? *parsed : JobRef{read_id(*id)};
  // Open requests are asked again at every change, so a live job is not copied for them.
  const auto live = host.jobs().live().find(ref.id);
  if (!ref.index && live != host.jobs().live().end() && !live->second.is_crew())
    return dispatch(job_routes, path, host, request, live->second);
  const std::optional<JobRecord> found = host.jobs().find(ref);
  if (!found) return error_response(404, "there is no job " + ref.text());
  return dispatch(job_routes, path, host, request, *found);
}

bool is_change(const Request& request) {
  return request.method != "GET" && request.path != "/v1/dry-run" && request.path != "/v1/fit";
}

Answer answer_or_refuse(Host& host, const Request& request) {
  try {
    if (Headroom& room = host.site().logbook.headroom(); is_change(request) && room.exhausted()) {
      room.tend();
      if (room.exhausted())
        throw DiskFull("nothing can be stored: " + room.shortage().value_or(""));
    }
    return answer(host, request);
  } catch (const JobError& error) {
    unsigned status = error.fault == JobError::Fault::never_fits ? 422 : 400;
    if (error.fault == JobError::Fault::forbidden) status = 403;
    return json_response({{"error", error.what()}, {"index", error.index}}, status);
  } catch (const Forbidden& error) {
    return error_response(403, error.what());
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const OverRation& error) {
    return error_response(429, error.what());
  } catch (const DiskFull& error) {
    return error_response(507, error.what());
  }
}

}  // namespace
}  // namespace handlers

std::optional<Response> route(Host& host, const Request& request) {
  // A request that waits can outlast its token.
  if (const auto token = request.caller.token; token && !host.tokens().is_valid(*token))
    return error_response(401, "the token has expired, or was revoked");
  Logbook& logbook = host.site().logbook;
  const std::int64_t events = logbook.events_recorded();
  const JobId next_id = host.jobs().next_id();
  std::optional<Response> response;
  logbook.act_for_token(request.caller.token);
  try {
    response = handlers::answer_or_refuse(host, request);
  } catch (const std::exception& error) {
    // A change that broke off half-way may have left memory ahead of the journal. Short of that, a
    // request must not be a way to stop the server.
    if (logbook.events_recorded() != events || host.jobs().next_id() != next_id) throw;
    response = error_response(500, error.what());
  }
  logbook.act_for_token(std::nullopt);
  return response;
}

}  // namespace allot
