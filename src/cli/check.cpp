#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/gpu/findings.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

class Findings {
 public:
  void add(const std::string& check, const std::string& status, const std::string& detail) {
    list_.push_back({{"check", check}, {"status", status}, {"detail", detail}});
  }
  bool any_failed() const {
    return std::ranges::any_of(list_,
                               [](const Json& finding) { return finding["status"] == "fail"; });
  }
  const Json& list() const { return list_; }

 private:
  Json list_ = Json::array();
};

void check_gpus(const Json& gpus, const Json& driver, Findings& findings) {
  std::map<std::string, int> usable;
  for (const Json& gpu : gpus) {
    if (gpu.at("reason").is_null()) {
      ++usable[gpu.at("model")];
    } else {
      findings.add(
          "gpus", gpu["state"] == "unmanaged" ? "ok" : "warn",
          "GPU " + cell(gpu["index"]) + " is " + cell(gpu["state"]) + ": " + cell(gpu["reason"]));
    }
    if (const Json check = gpu.value("returns_when", Json()); !check.is_null())
      findings.add("health", "warn", "GPU " + cell(gpu["index"]) + " returns when " + cell(check));
    const Json causes = gpu.value("throttled", Json::array());
    if (!causes.empty() && causes != Json::array({"power_cap"}))
      findings.add("health", "warn",
                   "GPU " + cell(gpu["index"]) + " is throttled: " + cell(causes));
  }
  std::vector<std::string> parts;
  parts.reserve(usable.size());
  for (const auto& [model, count] : usable) parts.push_back(std::to_string(count) + " x " + model);
  if (usable.empty()) {
    findings.add("gpus", "fail", "no GPU can be given out");
  } else if (gpus.at(0).at("pretend")) {
    findings.add("gpus", "warn", join(parts, ", ") + ", all pretend");
  } else {
    findings.add("gpus", "ok", join(parts, ", ") + ", driver " + cell(driver));
  }
}

// These two return the GPUs that they found.
Inventory check_without_server(Findings& findings) {
  try {
    Inventory inventory = discover_gpus();
    check_gpus(gpus_view(inventory), inventory.driver, findings);
    return inventory;
  } catch (const std::runtime_error& error) {
    findings.add("gpus", "fail", error.what());
    return {};
  }
}

Inventory check_server(const Client& client, Findings& findings) {
  try {
    const Json server = client.get("/v1/server");
    findings.add("server", "ok",
                 "allot " + cell(server["version"]) + " at " + client.socket() + ", state in " +
                     cell(server["state_folder"]));
    for (const Json& warning : server.value("warnings", Json()))
      findings.add("queues", "warn", warning);
    const Json gpus = client.get("/v1/gpus");
    check_gpus(gpus, server["driver"], findings);
    for (const Json& finding : server.value("findings", Json()))
      findings.add(finding.at("check"), finding.at("status"), finding.at("detail"));
    Inventory inventory;
    for (const Json& gpu : gpus)
      inventory.gpus.push_back({gpu["uuid"].is_null() ? "" : gpu["uuid"], gpu.at("model")});
    return inventory;
  } catch (const ServerDown& error) {
    findings.add("server", "warn", error.what());
    Inventory inventory = check_without_server(findings);
    findings.add("isolation", "warn",
                 "only a running server can tell what holds jobs to their GPUs and shares");
    for (const Finding& way : ways_round_the_filter(false))
      findings.add(way.check, way.status, way.detail);
    return inventory;
  }
}

int check(const Arguments& arguments) {
  Findings findings;
  const std::optional<Value> file = arguments.value("config");
  const Settings settings = file ? read_settings(file->text) : Settings{};
  if (file) findings.add("config", "ok", file->text + " is valid");
  const Inventory inventory = check_server(connect(arguments), findings);
  check_settings(settings, inventory);
  check_gpu_settings(settings.gpus, inventory);

  if (arguments.has("json")) {
    print_json(findings.list());
  } else {
    Rows rows;
    for (const Json& finding : findings.list())
      rows.push_back({finding["status"], finding["check"], finding["detail"]});
    print_table(rows);
  }
  return findings.any_failed() ? 1 : 0;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help = "Check this machine's driver, GPUs and server",
          .run = check,
          .flags = {{"--config", "FILE", "Check a configuration too"}, json_flag(), socket_flag()}};
}

}  // namespace allot
