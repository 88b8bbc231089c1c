#include "api/routes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Answer = std::optional<Response>;

constexpr std::size_t log_chunk_bytes = 1 << 20;

Response json_response(const Json& json, unsigned status = 200) {
  return {status, dump(json) + "\n"};
}

std::int64_t number_in(const Request& request, const char* name) {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return 0;
  return read_integer({Value::Kind::text, name, found->second}, 0, unlimited);
}

Submitter read_submitter(const Json& json, const Peer& peer) {
  const Value given = to_value(json, "submitter");
  given.check_keys({"environment", "folder", "umask", "attach"});
  Submitter submitter{.environment = {"PATH=/usr/local/bin:/usr/bin:/bin"}, .folder = "/"};
  if (const Value* environment = given.find("environment")) {
    submitter.environment.clear();
    for (const Value& entry : environment->as_list())
      submitter.environment.push_back(entry.as_text());
  }
  if (const Value* folder = given.find("folder")) {
    submitter.folder = folder->as_text();
    if (!submitter.folder.starts_with('/')) folder->fail("is not an absolute path");
  }
  if (const Value* mask = given.find("umask"))
    submitter.umask = static_cast<mode_t>(read_integer(*mask, 0, 0777));
  if (const Value* attach = given.find("attach"); attach && attach->as_text() == "true") {
    submitter.client = identify(peer.pid);
    if (!submitter.client)
      throw InputError("the server cannot see this process; run both in one PID namespace");
  }
  return submitter;
}

Answer submit(Host& host, const Request& request) {
  Json body = parse_json(request.body);
  if (!body.is_object())
    throw InputError("the body must be a JSON object of job keys, or of `jobs`");
  const Submitter submitter = read_submitter(body.value("submitter", Json()), request.peer);
  body.erase("submitter");
  const Value given = to_value(body);
  const Value* list = given.find("jobs");
  if (list) given.check_keys({"jobs"});
  const std::vector<Value> jobs = list ? list->as_list() : std::vector{given};
  const std::size_t most = submitter.client ? 1 : limits::submitted_jobs;
  if (jobs.size() > most)
    throw InputError(fmt::format("{} jobs at once is above the limit of {}", jobs.size(), most));
  try {
    const std::vector<JobId> ids = host.submit(jobs, submitter);
    return json_response(list ? Json{{"ids", ids}} : Json{{"id", ids[0]}}, 201);
  } catch (const JobError& error) {
    return json_response({{"error", error.what()}, {"index", error.index}},
                         error.never_fits ? 422 : 400);
  }
}

Answer list_jobs(Host& host, const Request& request) {
  Json jobs = Json::array();
  for (const std::string& stored :
       host.store().jobs(number_in(request, "all") == 0, number_in(request, "after"), page_size)) {
    jobs.push_back(job_view(host, parse_record(stored)));
  }
  return json_response(jobs);
}

Answer list_events(Host& host, const Request& request) {
  Json events = Json::array();
  for (const auto& [seq, event] : host.store().events(number_in(request, "after"), page_size)) {
    events.emplace_back(Json::parse(event))["seq"] = seq;
  }
  return json_response(events);
}

Answer list_gpus(Host& host, const Request& /*request*/) {
  return json_response(gpus_view(host.inventory(), &host));
}
Answer show_server(Host& host, const Request& /*request*/) {
  return json_response(server_view(host));
}

Answer show(Host& host, const Request& /*request*/, const JobRecord& job) {
  return json_response(job_view(host, job));
}
Answer why(Host& host, const Request& /*request*/, const JobRecord& job) {
  return json_response(why_view(host, job));
}

Answer wait(Host& host, const Request& request, const JobRecord& job) {
  const auto state = request.query.find("while");
  if (job.live() && (state == request.query.end() || state->second == to_string(job.state)))
    return std::nullopt;
  return show(host, request, job);
}

Answer cancel(Host& host, const Request& /*request*/, const JobRecord& job) {
  const Json answer{{"id", job.id}, {"was", to_string(job.state)}};
  host.cancel(job.id);
  return json_response(answer);
}

Answer logs(Host& host, const Request& request, const JobRecord& job) {
  const bool own_file = !job.spec.output.empty() && job.ending.failed_in != "startup";
  if (!own_file && job.submitter.client) {
    return error_response(
        409, job.label() + " was started by `allot run`, so its output went to that terminal");
  }
  Response response{.content_type = "application/octet-stream"};
  const std::string path = own_file ? output_path(job) : host.folder().log(job.id);
  // Before the start, a file that `output` names holds something else's text.
  if (!job.started) return response;
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && job.live()) return response;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return error_response(
        409, fmt::format("the output of {} went to {}, which is not a readable file", job.label(),
                         in_quotes(path)));
  }
  lseek(file.get(), number_in(request, "offset"), SEEK_SET);
  response.body = read_up_to(file.get(), log_chunk_bytes, path);
  return response;
}

// A launch holds the job's environment, and only the `allot run` that sent that gets it back.
template <auto handler>
Answer for_its_client(Host& host, const Request& request, const JobRecord& job) {
  if (job.submitter.client && job.submitter.client->pid == request.peer.pid)
    return handler(host, request, job);
  return error_response(403, "only the job's own `allot run` may ask that");
}

Answer launch(Host& host, const Request& /*request*/, const JobRecord& job) {
  if (job.state == JobState::waiting) return std::nullopt;
  return json_response(
      {{"job", job_view(host, job)},
       {"folder", bytes_to_json(host.folder().attempt(job.id).folder())},
       {"launch", job.state == JobState::running ? to_json(launch_for(job)) : Json()}});
}

Answer await_stop(Host& host, const Request& request, const JobRecord& job) {
  if (job.state == JobState::running) return std::nullopt;
  return show(host, request, job);
}

Answer report_exit(Host& host, const Request& request, const JobRecord& job) {
  const JobId id = job.id;
  try {
    host.report_exit(id, exit_from_json(parse_json(request.body)));
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
  return show(host, request, host.find(id).value_or(JobRecord{}));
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

Answer route_to_job(Host& host, const Request& request, std::string_view rest) {
  const std::string id(rest.substr(0, rest.find('/')));
  const JobId number = read_integer({Value::Kind::text, "id", id}, 0, unlimited);
  rest.remove_prefix(id.size());
  // Open requests are asked again at every change, so a live job is not copied for them.
  if (const auto live = host.live_jobs().find(number); live != host.live_jobs().end()) {
    return dispatch(job_routes, rest, host, request, live->second);
  }
  const std::optional<JobRecord> ended = host.find(number);
  if (!ended) return error_response(404, "there is no job " + id);
  return dispatch(job_routes, rest, host, request, *ended);
}

}  // namespace

std::optional<Response> route(Host& host, const Request& request) {
  if (request.peer.uid != geteuid()) {
    return error_response(403, "this server serves only " + host.user() + ", who started it");
  }
  try {
    constexpr std::string_view jobs = "/v1/jobs/";
    if (!request.path.starts_with(jobs)) return dispatch(routes, request.path, host, request);
    return route_to_job(host, request, std::string_view(request.path).substr(jobs.size()));
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const std::exception& error) {
    // A change that broke off half-way may have left memory ahead of the journal; a read cannot.
    if (request.method != "GET") throw;
    return error_response(500, error.what());
  }
}

}  // namespace allot
