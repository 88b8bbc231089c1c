// The stored form of a job's record.

#include <nlohmann/json.hpp>

#include "host/record.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

NLOHMANN_JSON_SERIALIZE_ENUM(Halt::Then, {{Halt::Then::end, "end"},
                                          {Halt::Then::wait, "wait"},
                                          {Halt::Then::resize, "resize"}})

namespace {

Json seats_to_json(const std::vector<Seat>& seats) {
  Json list = Json::array();
  for (const Seat& seat : seats) list.push_back({{"rank", seat.rank}, {"port", seat.port}});
  return list;
}

Json submitter_to_json(const JobRecord& job) {
  const Submitter& from = job.submitter;
  return {{"environment", job.live() ? bytes_to_json(from.environment) : Json::array()},
          {"env", job.live() ? bytes_to_json(job.spec.env) : Json::array()},
          {"folder", bytes_to_json(from.folder)},
          {"umask", from.umask},
          {"uid", from.account.uid},
          {"gid", from.account.gid},
          {"groups", from.account.groups},
          {"client",
           from.client ? Json{{"pid", from.client->pid}, {"birth", from.client->birth}} : Json()}};
}

void read_submitter(const Json& json, JobRecord& job) {
  job.spec.env = byte_list_from_json(json.at("env"));
  job.submitter = {byte_list_from_json(json.at("environment")), bytes_from_json(json.at("folder")),
                   json.at("umask")};
  // A server of an older format served only its own user.
  job.submitter.account = json.contains("uid")
                              ? Account{json["uid"], json.at("gid"), json.at("groups")}
                              : own_account();
  const Json& client = json.at("client");
  if (!client.is_null()) job.submitter.client = {client.at("pid"), client.at("birth")};
}

Json ending_to_json(const Ending& ending) {
  return {{"state", to_string(ending.state)},
          {"reason", ending.reason},
          {"message", ending.message},
          {"failed_in", ending.failed_in},
          {"exit_code", ending.exit_code ? Json(*ending.exit_code) : Json()}};
}

Ending ending_from_json(const Json& json) {
  Ending ending{state_named(json.at("state")), json.at("reason"), json.at("message"),
                json.at("failed_in")};
  if (!json.at("exit_code").is_null()) ending.exit_code = json["exit_code"].get<int>();
  return ending;
}

Json enclosure_to_json(const Enclosure& enclosure) {
  return {{"built", enclosure.built},
          {"own_cpus", enclosure.own_cpus},
          {"scratch", bytes_to_json(enclosure.scratch)},
          {"scratch_is_mounted", enclosure.scratch_is_mounted},
          {"checkpoints", bytes_to_json(enclosure.checkpoints)},
          {"peak_memory_mib", enclosure.peak_memory.value_or(Mib{}).value},
          {"progress", bytes_to_json(enclosure.progress)}};
}

Enclosure enclosure_from_json(const Json& json) {
  const Mib peak{json.at("peak_memory_mib")};
  return {json.at("built"),
          json.at("own_cpus"),
          bytes_from_json(json.at("scratch")),
          json.at("scratch_is_mounted"),
          bytes_from_json(json.at("checkpoints")),
          peak.any() ? std::optional(peak) : std::nullopt,
          false,
          bytes_from_json(json.value("progress", Json("")))};
}

Json attempt_to_json(const JobRecord& job) {
  const Halt& halt = job.halt;
  return {{"number", job.attempt},
          {"grants", to_json(job.grants)},
          {"seats", seats_to_json(job.seats)},
          {"access", to_json(job.access)},
          {"cgroup", job.cgroup.folders},
          {"enclosure", enclosure_to_json(job.enclosure)},
          {"stage", to_string(job.stage)},
          {"prepared_in_ms", millis_to_json(job.prepared_in)},
          {"warning", job.warning},
          {"boot", job.boot},
          {"tag", job.tag},
          {"start_error", job.start_error},
          {"hears_limit", job.hears_limit},
          {"halt",
           {{"then", halt.then},
            {"grace_ms", halt.grace.value},
            {"reason", halt.reason},
            {"message", halt.message}}}};
}

// An older server only told a job its GPUs.
void enclose_as_before(JobRecord& job) {
  job.enclosure.built = true;
  if (!job.pretend && std::ranges::count(job.grants, one_gpu, &Grant::share) > 0 &&
      std::ranges::none_of(job.grants, &Grant::shared))
    job.access.enforced = "whole";
  for (const Grant& grant : job.grants) {
    std::vector<std::string> uuids(grant.gpus.size());
    std::ranges::transform(grant.gpus, uuids.begin(), &GpuGrant::uuid);
    job.access.variables.push_back(
        {"ALLOT_GPUS=" + join(uuids, ","), "CUDA_VISIBLE_DEVICES=" + join(uuids, ",")});
  }
}

void read_attempt(const Json& json, JobRecord& job) {
  job.attempt = json.at("number");
  job.grants = grants_from_json(json.at("grants"));
  for (const Json& seat : json.value("seats", Json::array()))
    job.seats.push_back({seat.at("rank"), seat.at("port")});
  if (json.contains("enclosure")) {
    job.access = gpu_access_from_json(json.at("access"));
    job.cgroup = {json.at("cgroup")};
    job.enclosure = enclosure_from_json(json["enclosure"]);
    job.stage = stage_named(json.at("stage"));
    job.prepared_in = millis_from_json(json.value("prepared_in_ms", Json()));
    job.warning = json.at("warning");
  } else {
    enclose_as_before(job);
  }

  job.boot = json.at("boot");
  job.tag = json.at("tag");
  job.start_error = json.at("start_error");
  job.hears_limit = json.value("hears_limit", false);
  const Json& halt = json.at("halt");
  job.halt = {halt.at("then"), {halt.at("grace_ms")}, halt.at("reason"), halt.at("message")};
}

Json runs_to_json(const JobRecord& job) {
  Json json{{"since_ms", job.since.value},
            {"waited_ms", job.waited.value},
            {"ran_ms", job.past.ran.value},
            {"stopped_ms", millis_to_json(job.past.stopped_at)},
            {"evictions", job.evictions},
            {"work_ms", job.past.work.value},
            {"promised", job.past.promised},
            {"at_risk", job.past.at_risk},
            {"risk", job.risk}};
  if (job.pace.done || !job.pace.problem.empty()) json["pace"] = to_json(job.pace);
  if (const Restarts& restarts = job.restarts; restarts.count > 0) {
    json["restarts"] = {{"count", restarts.count},
                        {"cause", ending_to_json(restarts.cause)},
                        {"pause_ms", restarts.pause.value},
                        {"not_before_ms", millis_to_json(restarts.not_before)}};
  }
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
  job.past.work = {json.value("work_ms", std::int64_t{0})};
  job.past.promised = json.value("promised", false);
  job.past.at_risk = json.value("at_risk", false);
  job.risk = json.value("risk", "");
  if (json.contains("pace")) job.pace = pace_from_json(json["pace"]);
  job.evictions = json.at("evictions");
  if (json.contains("restarts")) {
    const Json& restarts = json["restarts"];
    job.restarts = {restarts.at("count"),
                    ending_from_json(restarts.at("cause")),
                    {restarts.at("pause_ms")},
                    millis_from_json(restarts.at("not_before_ms"))};
  }
  if (!json.contains("last_eviction")) return;
  const Json& last = json["last_eviction"];
  const JobId id = last.at("for_id");
  job.last_eviction = {last.at("rule"),
                       last.at("for"),
                       id > 0 ? std::optional(id) : std::nullopt,
                       last.at("message"),
                       {last.at("at_ms")}};
}

// Its ties to other jobs. Most have none.
Json ties_to_json(const JobRecord& job) {
  Json json = Json::object();
  if (job.task) json["task"] = {{"array", job.task->array}, {"index", job.task->index}};
  if (job.deferred) json["awaits"] = words_of(job.awaits);
  if (job.released) json["released_ms"] = job.released->value;
  if (const TaskCounts& tasks = job.tasks; job.is_array()) {
    json["tasks"] = {{"next", tasks.next},
                     {"succeeded", tasks.succeeded},
                     {"failed", tasks.failed},
                     {"cancelled", tasks.cancelled},
                     {"unsuccessful", tasks.unsuccessful}};
  }
  return json;
}

void read_ties(const Json& json, JobRecord& job) {
  if (json.contains("task")) job.task = {json["task"].at("array"), json["task"].at("index")};
  job.deferred = json.contains("awaits");
  if (job.deferred) job.awaits = read_after(to_value(json["awaits"]));
  job.released = millis_from_json(json.value("released_ms", Json()));
  if (!json.contains("tasks")) return;
  const Json& tasks = json["tasks"];
  job.tasks = {tasks.at("next"), tasks.at("succeeded"), tasks.at("failed"), tasks.at("cancelled"),
               tasks.at("unsuccessful")};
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
  return dump({{"id", job.id},
               {"user", job.spec.user},
               {"keys", job_to_json(job.spec)},
               {"sources", job.sources},
               {"submitter", submitter_to_json(job)},
               {"state", to_string(job.state)},
               {"submitted_ms", job.submitted.value},
               {"started_ms", millis_to_json(job.started)},
               {"ended_ms", millis_to_json(job.ended)},
               {"pretend", job.pretend},
               {"attempt", attempt_to_json(job)},
               {"runs", runs_to_json(job)},
               {"ties", ties_to_json(job)},
               {"ending", ending_to_json(job.ending)}});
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
  job.sources = json.value("sources", Labels{});
  read_submitter(json.at("submitter"), job);
  read_attempt(json.at("attempt"), job);
  read_runs(json.at("runs"), job);
  read_ties(json.value("ties", Json::object()), job);
  job.ending = ending_from_json(json.at("ending"));
  return job;
}

}  // namespace allot
