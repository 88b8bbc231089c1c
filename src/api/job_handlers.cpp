#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/views.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::handlers {
namespace {

constexpr std::size_t log_chunk_bytes = 1 << 20;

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

struct Submission {
  Submitter submitter;
  std::vector<Value> jobs;
  bool is_list = false;
};

Submission read_submission(const Request& request, std::size_t most) {
  Json body = parse_json(request.body);
  if (!body.is_object())
    throw InputError("the body must be a JSON object of job keys, or of `jobs`");
  Submission read{read_submitter(body.value("submitter", Json()), request.peer)};
  body.erase("submitter");
  const Value given = to_value(body);
  const Value* list = given.find("jobs");
  if (list) given.check_keys({"jobs"});
  read.is_list = list != nullptr;
  read.jobs = list ? list->as_list() : std::vector{given};
  if (read.submitter.client) most = 1;
  if (read.jobs.size() > most)
    throw InputError(
        fmt::format("{} jobs at once is above the limit of {}", read.jobs.size(), most));
  return read;
}

}  // namespace

Answer submit(Host& host, const Request& request) {
  const Submission given = read_submission(request, limits::submitted_jobs);
  const std::vector<JobId> ids = host.submit(given.jobs, given.submitter);
  return json_response(given.is_list ? Json{{"ids", ids}} : Json{{"id", ids[0]}}, 201);
}

Answer dry_run(Host& host, const Request& request) {
  const Submission given = read_submission(request, limits::dry_run_jobs);
  const Json answers = host.dry_run(given.jobs, given.submitter);
  return json_response(given.is_list ? answers : answers[0]);
}

Answer list_jobs(Host& host, const Request& request) {
  Json jobs = Json::array();
  for (const std::string& stored : host.site().logbook.store().jobs(
           number_in(request, "all") == 0, number_in(request, "after"), page_size)) {
    jobs.push_back(job_view(host.site(), parse_record(stored)));
  }
  return json_response(jobs);
}

Answer show(Host& host, const Request& /*request*/, const JobRecord& job) {
  return json_response(job_view(host.site(), job));
}

Answer why(Host& host, const Request& request, const JobRecord& job) {
  return json_response(why_view(host, job, number_in(request, "brief") != 0));
}

Answer wait(Host& host, const Request& request, const JobRecord& job) {
  const auto state = request.query.find("while");
  if (job.live() && (state == request.query.end() || state->second == to_string(job.state)))
    return std::nullopt;
  return show(host, request, job);
}

Answer cancel(Host& host, const Request& /*request*/, const JobRecord& job) {
  const Json answer{{"id", job.id}, {"was", to_string(job.state)}};
  host.jobs().cancel(job.id);
  return json_response(answer);
}

Answer logs(Host& host, const Request& request, const JobRecord& job) {
  const bool own_file = !job.spec.output.empty() && job.ending.failed_in != "startup";
  if (!own_file && job.submitter.client) {
    return error_response(
        409, job.label() + " was started by `allot run`, so its output went to that terminal");
  }
  Response response{.content_type = "application/octet-stream"};
  const std::string path = own_file ? output_path(job) : host.site().folder->log(job.id);
  // Before the start, a file that `output` names holds something else's text.
  if (job.attempt == 0) return response;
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

Answer launch(Host& host, const Request& /*request*/, const JobRecord& job) {
  if (job.state == JobState::waiting) return std::nullopt;
  return json_response(
      {{"job", job_view(host.site(), job)},
       {"folder", bytes_to_json(host.site().folder->attempt(job.id, job.attempt).folder())},
       {"tag", job.tag},
       {"launch", job.state == JobState::running ? to_json(launch_for(job)) : Json()}});
}

// With `grace_ms`, the client is stopping its job already, and waits to hear of a shorter grace.
Answer await_stop(Host& /*host*/, const Request& request, const JobRecord& job) {
  if (job.state == JobState::running) return std::nullopt;
  if (request.query.contains("grace_ms") && number_in(request, "grace_ms") <= job.halt.grace.value)
    return std::nullopt;
  return json_response({{"grace_ms", job.halt.grace.value},
                        {"interrupted", job.interrupted()},
                        {"message", job.halt.message}});
}

Answer report_exit(Host& host, const Request& request, const JobRecord& job) {
  const JobId id = job.id;
  try {
    const Json body = parse_json(request.body);
    host.jobs().report_exit(
        id, exit_from_json(body),
        body.contains("tag") ? std::optional(body["tag"].get<std::string>()) : std::nullopt);
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
  const JobRecord after = host.jobs().find(id).value_or(JobRecord{});
  Json view = job_view(host.site(), after);
  if (after.live()) view["message"] = after.halt.message;
  return json_response(view);
}

}  // namespace allot::handlers
