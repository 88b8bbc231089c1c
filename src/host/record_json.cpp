// The stored form of a job's record.

#include <nlohmann/json.hpp>

#include "host/record.hpp"
#include "spec/units.hpp"

namespace allot {

NLOHMANN_JSON_SERIALIZE_ENUM(Halt::Then, {{Halt::Then::end, "end"},
                                          {Halt::Then::wait, "wait"},
                                          {Halt::Then::resize, "resize"}})

namespace {

Json submitter_to_json(const JobRecord& job) {
  const Submitter& from = job.submitter;
  return {{"environment", job.live() ? bytes_to_json(from.environment) : Json::array()},
          {"env", job.live() ? bytes_to_json(job.spec.env) : Json::array()},
          {"folder", bytes_to_json(from.folder)},
          {"umask", from.umask},
          {"client",
           from.client ? Json{{"pid", from.client->pid}, {"birth", from.client->birth}} : Json()}};
}

void read_submitter(const Json& json, JobRecord& job) {
  job.spec.env = byte_list_from_json(json.at("env"));
  job.submitter = {byte_list_from_json(json.at("environment")), bytes_from_json(json.at("folder")),
                   json.at("umask")};
  const Json& client = json.at("client");
  if (!client.is_null()) job.submitter.client = {client.at("pid"), client.at("birth")};
}

Json attempt_to_json(const JobRecord& job) {
  Json grants = Json::array();
  for (const Grant& grant : job.grants) {
    Json gpus = Json::array();
    for (const GpuGrant& gpu : grant.gpus)
      gpus.push_back({{"index", gpu.index}, {"uuid", gpu.uuid}});
    grants.push_back({{"gpus", gpus},
                      {"part", grant.part.value},
                      {"share", grant.share.value},
                      {"role", grant.role}});
  }
  const Halt& halt = job.halt;
  return {{"number", job.attempt},
          {"grants", grants},
          {"boot", job.boot},
          {"tag", job.tag},
          {"start_error", job.start_error},
          {"halt",
           {{"then", halt.then},
            {"grace_ms", halt.grace.value},
            {"reason", halt.reason},
            {"message", halt.message}}}};
}

void read_attempt(const Json& json, JobRecord& job) {
  job.attempt = json.at("number");
  for (const Json& stored : json.at("grants")) {
    Grant grant{{}, {stored.at("part")}, {stored.at("share")}, stored.at("role")};
    for (const Json& gpu : stored.at("gpus"))
      grant.gpus.push_back({gpu.at("index"), gpu.at("uuid")});
    job.grants.push_back(std::move(grant));
  }
  job.boot = json.at("boot");
  job.tag = json.at("tag");
  job.start_error = json.at("start_error");
  const Json& halt = json.at("halt");
  job.halt = {halt.at("then"), {halt.at("grace_ms")}, halt.at("reason"), halt.at("message")};
}

Json runs_to_json(const JobRecord& job) {
  Json json{{"since_ms", job.since.value},
            {"waited_ms", job.waited.value},
            {"ran_ms", job.past.ran.value},
            {"stopped_ms", millis_to_json(job.past.stopped_at)},
            {"evictions", job.evictions}};
  if (const std::optional<Eviction>& last = job.last_eviction) {
    json["last_eviction"] = {{"rule", last->rule},
                             {"for", last->beneficiary},
                             {"for_id", last->beneficiary_id.value_or(0)},
                             {"message", last->message},
                             {"at_ms", last->at.value}};
  }
  return json;
}

void read_runs(const Json& json, JobRecord& job) {
  job.since = {json.at("since_ms")};
  job.waited = {json.at("waited_ms")};
  job.past = {{json.at("ran_ms")}, millis_from_json(json.at("stopped_ms"))};
  job.evictions = json.at("evictions");
  if (!json.contains("last_eviction")) return;
  const Json& last = json["last_eviction"];
  const JobId id = last.at("for_id");
  job.last_eviction = {last.at("rule"),
                       last.at("for"),
                       id > 0 ? std::optional(id) : std::nullopt,
                       last.at("message"),
                       {last.at("at_ms")}};
}

// There a job ran at most once, its replicas were all alike, and it stopped only to end.
void upgrade_from_format_1(Json& json) {
  const Time submitted{json.at("submitted_ms")};
  const std::optional<Time> started = millis_from_json(json.at("started_ms"));
  const std::optional<Time> ended = millis_from_json(json.at("ended_ms"));
  const Time since = started.value_or(ended.value_or(submitted));
  json["runs"] = runs_to_json(
      {.since = since, .waited = since - submitted, .past = {ended.value_or(since) - since}});

  const Millis grace = read_duration(to_value(json.at("keys").at("stop_grace")));
  Json& attempt = json.at("attempt");
  Json grants = Json::array();
  for (const Json& gpus : attempt.at("gpus"))
    grants.push_back({{"gpus", gpus},
                      {"part", attempt.at("part")},
                      {"share", attempt.at("share")},
                      {"role", 0}});
  attempt["grants"] = grants;
  attempt["halt"] = attempt_to_json({.halt = {.grace = grace}}).at("halt");
}

}  // namespace

std::string serialise(const JobRecord& job) {
  const Ending& ending = job.ending;
  return dump({{"id", job.id},
               {"user", job.spec.user},
               {"keys", job_to_json(job.spec)},
               {"submitter", submitter_to_json(job)},
               {"state", to_string(job.state)},
               {"submitted_ms", job.submitted.value},
               {"started_ms", millis_to_json(job.started)},
               {"ended_ms", millis_to_json(job.ended)},
               {"pretend", job.pretend},
               {"attempt", attempt_to_json(job)},
               {"runs", runs_to_json(job)},
               {"ending",
                {{"state", to_string(ending.state)},
                 {"reason", ending.reason},
                 {"message", ending.message},
                 {"failed_in", ending.failed_in},
                 {"exit_code", ending.exit_code ? Json(*ending.exit_code) : Json()}}}});
}

JobRecord parse_record(const std::string& text) {
  Json json = Json::parse(text);
  if (!json.contains("runs")) upgrade_from_format_1(json);
  JobRecord job{.id = json.at("id"),
                .spec = read_job(to_value(json.at("keys")), {}, Driver::server),
                .state = state_named(json.at("state")),
                .submitted = {json.at("submitted_ms")},
                .started = millis_from_json(json.at("started_ms")),
                .ended = millis_from_json(json.at("ended_ms")),
                .pretend = json.at("pretend")};
  job.spec.user = json.at("user");
  read_submitter(json.at("submitter"), job);
  read_attempt(json.at("attempt"), job);
  read_runs(json.at("runs"), job);
  const Json& ending = json.at("ending");
  job.ending = {state_named(ending.at("state")), ending.at("reason"), ending.at("message"),
                ending.at("failed_in")};
  if (!ending.at("exit_code").is_null()) job.ending.exit_code = ending.at("exit_code").get<int>();
  return job;
}

}  // namespace allot
