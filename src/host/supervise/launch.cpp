#include "host/supervise/launch.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "host/supervise/format.hpp"
#include "spec/text.hpp"

namespace allot {

NLOHMANN_JSON_SERIALIZE_ENUM(Exit::Stop, {{Exit::Stop::none, "none"},
                                          {Exit::Stop::asked, "asked"},
                                          {Exit::Stop::time_limit, "time_limit"},
                                          {Exit::Stop::shutdown, "shutdown"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Exit::Fault, {{Exit::Fault::none, "none"},
                                           {Exit::Fault::prepare, "prepare"},
                                           {Exit::Fault::ready_timeout, "ready_timeout"},
                                           {Exit::Fault::verify, "verify"},
                                           {Exit::Fault::live, "live"},
                                           {Exit::Fault::disk, "disk"}})

namespace {

constexpr std::array run_stage_names{"prepare", "ready", "verify", "running"};
constexpr std::size_t most_message_bytes = 1000;

Json to_json(const Stages& stages) {
  return {{"prepare", bytes_to_json(stages.prepare)},
          {"ready", bytes_to_json(stages.ready)},
          {"verify", bytes_to_json(stages.verify)},
          {"live", bytes_to_json(stages.live)},
          {"ready_timeout_ms", millis_to_json(stages.ready_timeout)}};
}

Stages stages_from_json(const Json& json) {
  return {bytes_from_json(json.at("prepare")), bytes_from_json(json.at("ready")),
          bytes_from_json(json.at("verify")), bytes_from_json(json.at("live")),
          millis_from_json(json.at("ready_timeout_ms"))};
}

}  // namespace

RunStage next_stage(const Stages& stages, std::optional<RunStage> done) {
  if (!done && !stages.prepare.empty()) return RunStage::prepare;
  if (done < RunStage::ready && !stages.ready.empty()) return RunStage::ready;
  if (done < RunStage::verify && !stages.verify.empty()) return RunStage::verify;
  return RunStage::running;
}

const char* to_string(RunStage stage) {
  return run_stage_names.at(static_cast<std::size_t>(stage));
}

RunStage stage_named(const std::string& name) {
  const auto* found = std::ranges::find(run_stage_names, name);
  if (found == run_stage_names.end()) throw InputError(in_quotes(name) + " is no stage");
  return static_cast<RunStage>(found - run_stage_names.begin());
}

Json to_json(const Launch& launch) {
  return {{"format", attempt_format},
          {"command", bytes_to_json(launch.command)},
          {"environment", bytes_to_json(launch.environment)},
          {"replicas", launch.replicas},
          {"workdir", bytes_to_json(launch.workdir)},
          {"output", bytes_to_json(launch.output)},
          {"umask", launch.umask},
          {"stop_signal", launch.stop_signal},
          {"stop_grace_ms", launch.stop_grace.value},
          {"time_limit_ms", millis_to_json(launch.time_limit)},
          {"append", launch.append},
          {"stages", to_json(launch.stages)},
          {"uid", launch.account.uid},
          {"gid", launch.account.gid},
          {"groups", launch.account.groups},
          {"cgroup", launch.cgroup.folders},
          {"shepherds_cgroup", launch.shepherds_cgroup.folders},
          {"reserves_memory", launch.reserves_memory},
          {"measured_folder", bytes_to_json(launch.measured_folder)},
          {"disk_mib", launch.disk.value},
          {"log_limit_mib", launch.log_limit.value},
          {"mps_folders", launch.mps_folders},
          {"serves", launch.serves}};
}

Launch launch_from_json(const Json& json) {
  // An `allot run` can wait through an upgrade.
  if (json.value("format", attempt_format) > attempt_format)
    throw std::runtime_error("the server is now too new for this `allot run`; start it again");
  Launch launch{byte_list_from_json(json.at("command")),
                byte_list_from_json(json.at("environment")),
                json.at("replicas"),
                bytes_from_json(json.at("workdir")),
                bytes_from_json(json.at("output")),
                json.at("umask"),
                json.at("stop_signal"),
                {json.at("stop_grace_ms")},
                millis_from_json(json.at("time_limit_ms")),
                json.value("append", false)};
  // An `allot run` may be newer than its server.
  if (!json.contains("stages")) return launch;
  launch.stages = stages_from_json(json["stages"]);
  launch.account = {json.at("uid"), json.at("gid"), json.at("groups")};
  launch.cgroup = {json.at("cgroup")};
  launch.shepherds_cgroup = {json.at("shepherds_cgroup")};
  launch.reserves_memory = json.at("reserves_memory");
  launch.measured_folder = bytes_from_json(json.at("measured_folder"));
  launch.disk = {json.at("disk_mib")};
  launch.log_limit = {json.at("log_limit_mib")};
  launch.mps_folders = json.at("mps_folders");
  launch.serves = json.value("serves", false);
  return launch;
}

Json to_json(const Exit& exit) {
  return {{"code", exit.code},
          {"signal", exit.signal},
          {"stop", exit.stop},
          {"startup_error", exit.startup_error},
          {"skipped", exit.skipped},
          {"lasted_ms", millis_to_json(exit.lasted)},
          {"stage", to_string(exit.stage)},
          {"fault", exit.fault},
          {"detail", exit.detail}};
}

// A shepherd outlives an upgrade, so its report may lack the newer fields.
Exit exit_from_json(const Json& json) {
  try {
    std::optional<Millis> lasted = millis_from_json(json.value("lasted_ms", Json()));
    if (lasted < Millis{}) lasted.reset();
    return {json.at("code"),
            json.at("signal"),
            json.at("stop"),
            json.at("startup_error").get<std::string>().substr(0, most_message_bytes),
            json.value("skipped", false),
            lasted,
            stage_named(json.value("stage", "running")),
            json.value("fault", Exit::Fault::none),
            json.value("detail", "").substr(0, most_message_bytes)};
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

}  // namespace allot
