// What an `allot run` asks, as its own job's shepherd, and what an `allot exec` does.

#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/views.hpp"

namespace allot::handlers {

namespace {

std::string text_in(const Value& body, const char* key) {
  const Value* value = stated(body, key);
  if (value == nullptr) throw InputError(std::string("the request has no ") + key);
  return value->as_text();
}

}  // namespace

Answer launch(Host& host, const Request& /*request*/, const JobRecord& job) {
  const bool runs = job.holds_resources() && job.state != JobState::stopping;
  if (job.state == JobState::waiting || (runs && !host.jobs().may_launch(job.id)))
    return std::nullopt;
  return json_response(
      {{"job", job_view(host, job)},
       {"folder", bytes_to_json(host.site().folder->attempt(job.id, job.attempt).folder())},
       {"tag", job.tag},
       {"launch", runs ? to_json(host.jobs().launch_of(job)) : Json()}});
}

// With `grace_ms`, the client is stopping its job already, and waits to hear of a shorter grace.
// With `limit_ms` it also wants to hear when the attempt's limit is no longer that.
Answer await_stop(Host& /*host*/, const Request& request, const JobRecord& job) {
  if (job.state == JobState::starting || job.state == JobState::running) {
    const std::int64_t limit = job.attempt_limit().value;
    if (!request.query.contains("limit_ms") || number_in(request, "limit_ms") == limit)
      return std::nullopt;
    return json_response({{"limit_ms", limit}});
  }
  if (request.query.contains("grace_ms") && number_in(request, "grace_ms") <= job.halt.grace.value)
    return std::nullopt;
  return json_response({{"grace_ms", job.halt.grace.value},
                        {"interrupted", job.interrupted()},
                        {"message", job.halt.message}});
}

// With `tag` it waits until that run is over.
Answer exec(Host& host, const Request& request, const JobRecord& job) {
  const JobRecord* occupant = host.jobs().occupant_of(job.id);
  if (const auto tag = request.query.find("tag"); tag != request.query.end()) {
    if (occupant && occupant->tag == tag->second) return std::nullopt;
    return json_response({{"id", job.id}});
  }
  if (job.is_array())
    return error_response(409, job.label() + " is an array; name one of its tasks");
  if (occupant == nullptr && job.holds_resources() && job.state != JobState::stopping)
    return std::nullopt;  // its GPUs are being made ready
  if (occupant == nullptr)
    return error_response(409, job.label() + " does not run: its state is " + to_string(job.state));
  return json_response(
      {{"tag", occupant->tag}, {"launch", to_json(host.jobs().launch_of(*occupant))}});
}

Answer join(Host& host, const Request& request, const JobRecord& job) {
  const JobRecord* occupant = host.jobs().occupant_of(job.id);
  host.jobs().admit(occupant ? occupant->id : job.id, text_in(body_of(request), "tag"),
                    request.peer.pid);
  return json_response({{"id", job.id}});
}

Answer report_stage(Host& host, const Request& request, const JobRecord& job) {
  const Value body = body_of(request);
  host.jobs().report_stage(job.id, stage_named(text_in(body, "stage")), text_in(body, "tag"));
  return json_response({{"id", job.id}});
}

Answer report_exit(Host& host, const Request& request, const JobRecord& job) {
  const JobId id = job.id;
  const Json body = parse_json(request.body);
  const Exit exit = exit_from_json(body);
  host.jobs().report_exit(
      id, exit,
      body.contains("tag") ? std::optional(text_in(to_value(body), "tag")) : std::nullopt);
  if (host.jobs().is_closing(id)) return std::nullopt;
  const JobRecord after = host.jobs().find(id).value_or(JobRecord{});
  Json view = job_view(host, after);
  if (after.live()) view["message"] = host.jobs().pause_of(after).value_or(after.halt.message);
  return json_response(view);
}

}  // namespace allot::handlers
