#include "host/supervise/launch.hpp"

#include <nlohmann/json.hpp>

namespace allot {

NLOHMANN_JSON_SERIALIZE_ENUM(Exit::Stop, {{Exit::Stop::none, "none"},
                                          {Exit::Stop::asked, "asked"},
                                          {Exit::Stop::time_limit, "time_limit"}})

Json to_json(const Launch& launch) {
  return {{"command", bytes_to_json(launch.command)},
          {"environment", bytes_to_json(launch.environment)},
          {"replicas", launch.replicas},
          {"workdir", bytes_to_json(launch.workdir)},
          {"output", bytes_to_json(launch.output)},
          {"umask", launch.umask},
          {"stop_signal", launch.stop_signal},
          {"stop_grace_ms", launch.stop_grace.value},
          {"time_limit_ms", millis_to_json(launch.time_limit)},
          {"append", launch.append}};
}

Launch launch_from_json(const Json& json) {
  return {byte_list_from_json(json.at("command")),
          byte_list_from_json(json.at("environment")),
          json.at("replicas"),
          bytes_from_json(json.at("workdir")),
          bytes_from_json(json.at("output")),
          json.at("umask"),
          json.at("stop_signal"),
          {json.at("stop_grace_ms")},
          millis_from_json(json.at("time_limit_ms")),
          json.value("append", false)};
}

Json to_json(const Exit& exit) {
  return {{"code", exit.code},       {"signal", exit.signal},
          {"stop", exit.stop},       {"startup_error", exit.startup_error},
          {"skipped", exit.skipped}, {"lasted_ms", millis_to_json(exit.lasted)}};
}

// A shepherd outlives an upgrade, so its report may lack the newer fields.
Exit exit_from_json(const Json& json) {
  return {json.at("code"),
          json.at("signal"),
          json.at("stop"),
          json.at("startup_error"),
          json.value("skipped", false),
          millis_from_json(json.value("lasted_ms", Json()))};
}

}  // namespace allot
