#include "host/record.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::array state_names{"waiting",   "running", "stopping",
                                 "succeeded", "failed",  "cancelled"};

JobState state_named(const std::string& name) {
  return static_cast<JobState>(std::ranges::find(state_names, name) - state_names.begin());
}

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
  Json replicas = Json::array();
  for (const std::vector<GpuGrant>& grants : job.gpus) {
    Json& gpus = replicas.emplace_back(Json::array());
    for (const GpuGrant& grant : grants)
      gpus.push_back({{"index", grant.index}, {"uuid", grant.uuid}});
  }
  return {{"number", job.attempt},         {"gpus", replicas}, {"part", job.part.value},
          {"share", job.share.value},      {"boot", job.boot}, {"tag", job.tag},
          {"start_error", job.start_error}};
}

void read_attempt(const Json& json, JobRecord& job) {
  job.attempt = json.at("number");
  for (const Json& gpus : json.at("gpus")) {
    std::vector<GpuGrant>& grants = job.gpus.emplace_back();
    for (const Json& gpu : gpus) grants.push_back({gpu.at("index"), gpu.at("uuid")});
  }
  job.part = {json.at("part")};
  job.share = {json.at("share")};
  job.boot = json.at("boot");
  job.tag = json.at("tag");
  job.start_error = json.at("start_error");
}

std::vector<std::string> common_environment(const JobRecord& job) {
  std::map<std::string, std::string> by_name;
  const auto set = [&](const std::string& entry) {
    by_name[entry.substr(0, entry.find('='))] = entry;
  };
  for (const std::string& entry : job.submitter.environment) set(entry);
  if (job.spec.workdir != job.submitter.folder) set("PWD=" + job.spec.workdir);
  for (const std::string& entry : job.spec.env) set(entry);
  for (const std::string_view name : given_variables) by_name.erase(std::string(name));
  set(fmt::format("ALLOT_JOB_ID={}", job.id));
  set(fmt::format("ALLOT_ATTEMPT={}", job.attempt));
  set(job.tag_variable());

  std::vector<std::string> environment;
  environment.reserve(by_name.size());
  for (auto& [name, entry] : by_name) environment.push_back(std::move(entry));
  return environment;
}

std::vector<std::string> replica_environment(const JobRecord& job, std::size_t rank) {
  std::vector<std::string> uuids;
  for (const GpuGrant& grant : job.gpus[rank]) uuids.push_back(grant.uuid);
  std::vector<std::string> variables{"ALLOT_GPUS=" + join(uuids, ","),
                                     "CUDA_VISIBLE_DEVICES=" + join(uuids, ",")};
  if (job.gpus.size() > 1) {
    variables.push_back(fmt::format("ALLOT_RANK={}", rank));
    variables.push_back(fmt::format("ALLOT_REPLICAS={}", job.gpus.size()));
  }
  return variables;
}

}  // namespace

std::string JobRecord::label() const { return fmt::format("job {} ({})", id, spec.name); }

const char* to_string(JobState state) { return state_names.at(static_cast<std::size_t>(state)); }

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
               {"ending",
                {{"state", to_string(ending.state)},
                 {"reason", ending.reason},
                 {"message", ending.message},
                 {"failed_in", ending.failed_in},
                 {"exit_code", ending.exit_code ? Json(*ending.exit_code) : Json()}}}});
}

JobRecord parse_record(const std::string& text) {
  const Json json = Json::parse(text);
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
  const Json& ending = json.at("ending");
  job.ending = {state_named(ending.at("state")), ending.at("reason"), ending.at("message"),
                ending.at("failed_in")};
  if (!ending.at("exit_code").is_null()) job.ending.exit_code = ending.at("exit_code").get<int>();
  return job;
}

Launch launch_for(const JobRecord& job) {
  Launch launch{job.spec.command,     common_environment(job), {},
                job.spec.workdir,     output_path(job),        job.submitter.umask,
                job.spec.stop_signal, job.spec.stop_grace,     job.spec.time_limit};
  for (std::size_t rank = 0; rank < job.gpus.size(); ++rank)
    launch.replicas.push_back(replica_environment(job, rank));
  return launch;
}

std::string output_path(const JobRecord& job) {
  std::string path = job.spec.output;
  if (path.empty()) return path;
  constexpr std::string_view mark = "{id}";
  for (std::size_t at = 0; (at = path.find(mark)) != std::string::npos;) {
    path.replace(at, mark.size(), std::to_string(job.id));
  }
  return std::filesystem::path(job.spec.workdir) / path;
}

Ending time_limit_ending(const JobRecord& job) {
  return {
      JobState::cancelled, "time_limit",
      "it reached its time_limit of " + format_duration(job.spec.time_limit.value_or(Millis{}))};
}

Ending ending_for(const JobRecord& job, const Exit& exit) {
  if (!exit.startup_error.empty())
    return {JobState::failed, "not_started", exit.startup_error, "startup", exit.code};
  // A job that ended by itself keeps its own result, even if a stop was on its way.
  if (exit.stop != Exit::Stop::none) {
    Ending ending = job.state == JobState::stopping ? job.ending : time_limit_ending(job);
    ending.exit_code = exit.code;
    return ending;
  }
  if (exit.signal != 0) {
    return {JobState::failed, "signal", "it was killed by signal " + format_signal(exit.signal),
            "running", exit.code};
  }
  const std::string message = fmt::format("it exited with status {}", exit.code);
  if (exit.code != 0) return {JobState::failed, "exit", message, "running", exit.code};
  return {JobState::succeeded, "exit", message, "", 0};
}

}  // namespace allot
