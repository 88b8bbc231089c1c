#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/gpu/diagnostics.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

class Diagnostics {
 public:
  void add(const std::string& check, const std::string& status, const std::string& detail) {
    list_.push_back({{"check", check}, {"status", status}, {"detail", detail}});
  }
  bool any_failed() const {
    return std::ranges::any_of(
        list_, [](const Json& diagnostic) { return diagnostic["status"] == "fail"; });
  }
  const Json& list() const { return list_; }

 private:
  Json list_ = Json::array();
};

void check_gpus(const Json& gpus, const Json& driver, Diagnostics& diagnostics) {
  std::map<std::string, int> usable;
  for (const Json& gpu : gpus) {
    if (gpu.at("reason").is_null()) {
      ++usable[gpu.at("model")];
    } else {
      diagnostics.add(
          "gpus", gpu["state"] == "unmanaged" ? "ok" : "warn",
          "GPU " + cell(gpu["index"]) + " is " + cell(gpu["state"]) + ": " + cell(gpu["reason"]));
    }
    if (const Json check = gpu.value("returns_when", Json()); !check.is_null())
      diagnostics.add("health", "warn",
                      "GPU " + cell(gpu["index"]) + " returns when " + cell(check));
    const Json causes = gpu.value("throttled", Json::array());
    if (!causes.empty() && causes != Json::array({"power_cap"}))
      diagnostics.add("health", "warn",
                      "GPU " + cell(gpu["index"]) + " is throttled: " + cell(causes));
  }
  std::vector<std::string> parts;
  parts.reserve(usable.size());
  for (const auto& [model, count] : usable) parts.push_back(std::to_string(count) + " x " + model);
  if (usable.empty()) {
    diagnostics.add("gpus", "fail", "no GPU can be given out");
  } else if (gpus.at(0).at("pretend")) {
    diagnostics.add("gpus", "warn", join(parts, ", ") + ", all pretend");
  } else {
    diagnostics.add("gpus", "ok", join(parts, ", ") + ", driver " + cell(driver));
  }
}

// These two return the GPUs that they found.
Inventory check_without_server(Diagnostics& diagnostics) {
  try {
    Inventory inventory = discover_gpus();
    check_gpus(gpus_view(inventory), inventory.driver, diagnostics);
    return inventory;
  } catch (const std::runtime_error& error) {
    diagnostics.add("gpus", "fail", error.what());
    return {};
  }
}

Inventory check_server(const Client& client, Diagnostics& diagnostics) {
  try {
    const Json server = client.get("/v1/server");
    diagnostics.add("server", "ok",
                    "allot " + cell(server["version"]) + " at " + client.socket() + ", state in " +
                        cell(server["state_folder"]));
    for (const Json& warning : server.value("warnings", Json()))
      diagnostics.add("queues", "warn", warning);
    const Json gpus = client.get("/v1/gpus");
    check_gpus(gpus, server["driver"], diagnostics);
    for (const Json& diagnostic : server.value("findings", Json()))
      diagnostics.add(diagnostic.at("check"), diagnostic.at("status"), diagnostic.at("detail"));
    Inventory inventory;
    for (const Json& gpu : gpus)
      inventory.gpus.push_back({gpu["uuid"].is_null() ? "" : gpu["uuid"], gpu.at("model")});
    return inventory;
  } catch (const ServerDown& error) {
    diagnostics.add("server", "warn", error.what());
    Inventory inventory = check_without_server(diagnostics);
    diagnostics.add("isolation", "warn",
                    "only a running server can tell what holds jobs to their GPUs and shares");
    for (const Diagnostic& way : ways_round_the_filter(false))
      diagnostics.add(way.check, way.status, way.detail);
    return inventory;
  }
}

int check(const Arguments& arguments) {
  Diagnostics diagnostics;
  const std::optional<Value> file = arguments.value("config");
  const Settings settings = file ? read_settings(file->text) : Settings{};
  if (file) diagnostics.add("config", "ok", file->text + " is valid");
  const Inventory inventory = check_server(connect(arguments), diagnostics);
  check_settings(settings, inventory);
  check_gpu_settings(settings.gpus, inventory);

  if (arguments.has("json")) {
    print_json(diagnostics.list());
  } else {
    Rows rows;
    for (const Json& diagnostic : diagnostics.list())
      rows.push_back({diagnostic["status"], diagnostic["check"], diagnostic["detail"]});
    print_table(rows);
  }
  return diagnostics.any_failed() ? 1 : 0;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help = "Check this machine's driver, GPUs and server",
          .run = check,
          .flags = {{"--config", "FILE", "Check a configuration too"}, json_flag(), socket_flag()}};
}

}  // namespace allot
