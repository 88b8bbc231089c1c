#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "api/views.hpp"
#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/gpu/diagnostics.hpp"
#include "host/machine.hpp"
#include "kube/objects/queue_book.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

class Diagnostics {
 public:
  void add(const std::string& check, const std::string& status, const std::string& detail) {
    list_.push_back({{"check", check}, {"status", status}, {"detail", detail}});
  }
  void append(const Diagnostics& more) {
    for (const Json& diagnostic : more.list_) list_.push_back(diagnostic);
  }
  bool any_failed() const {
    return std::ranges::any_of(
        list_, [](const Json& diagnostic) { return diagnostic["status"] == "fail"; });
  }
  const Json& list() const { return list_; }

 private:
  Json list_ = Json::array();
};

bool is_of_cluster(const Json& server) { return server.contains("kubernetes"); }

void check_gpus(const Json& gpus, const Json& driver, Diagnostics& diagnostics) {
  std::map<std::string, int> usable;
  for (const Json& gpu : gpus) {
    if (gpu.at("reason").is_null()) {
      ++usable[cell(gpu.at("model"))];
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
    diagnostics.add("gpus", "ok",
                    join(parts, ", ") + (driver.is_null() ? "" : ", driver " + cell(driver)));
  }
}

// Null if none answers.
Json ask_server(const Client& client, Diagnostics& diagnostics) {
  try {
    const Json server = client.get("/v1/server");
    diagnostics.add(
        "server", "ok",
        "allot " + cell(server["version"]) + " at " + client.address() +
            (is_of_cluster(server) ? ", for the cluster at " + cell(server["kubernetes"])
                                   : ", state in " + cell(server.at("state_folder"))));
    for (const Json& warning : server.value("warnings", Json()))
      diagnostics.add("queues", "warn", warning);
    return server;
  } catch (const ServerDown& error) {
    diagnostics.add("server", "warn", error.what());
    return nullptr;
  }
}

// These two return the GPUs that they found.
Inventory check_without_server(Diagnostics& diagnostics) {
  Inventory inventory;
  try {
    inventory = discover_gpus();
    check_gpus(gpus_view(inventory), inventory.driver, diagnostics);
  } catch (const std::runtime_error& error) {
    diagnostics.add("gpus", "fail", error.what());
  }
  diagnostics.add("isolation", "warn",
                  "only a running server can tell what holds jobs to their GPUs and shares");
  for (const Diagnostic& way : ways_round_the_filter(false))
    diagnostics.add(way.check, way.status, way.detail);
  return inventory;
}

Inventory check_server(const Client& client, const Json& server, Diagnostics& diagnostics) {
  const Json gpus = client.get("/v1/gpus");
  check_gpus(gpus, server.value("driver", Json()), diagnostics);
  for (const Json& diagnostic : server.value("findings", Json()))
    diagnostics.add(diagnostic.at("check"), diagnostic.at("status"), diagnostic.at("detail"));
  Inventory inventory;
  for (const Json& gpu : gpus)
    inventory.gpus.push_back({gpu["uuid"].is_null() ? "" : gpu["uuid"], cell(gpu.at("model"))});
  return inventory;
}

// Throws InputError. A cluster's nodes come and go, so nothing is judged by them.
void check_for_cluster(const std::string& path) {
  compile_rules(read_config(kube::read_settings(path).document, Driver::kubernetes), Cluster{});
}

bool suits_a_cluster(const std::string& path) {
  try {
    check_for_cluster(path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// None if only a cluster would take the file, and no `server` says that it is meant for a machine.
std::optional<Settings> settings_for_machine(const std::string& path, const Json& server,
                                             Diagnostics& diagnostics) {
  try {
    return read_settings(path);
  } catch (const InputError& error) {
    if (!suits_a_cluster(path)) throw;
    const std::string fault = error.what();
    if (!server.is_null())
      throw InputError(fault + "; to check it for a cluster, add --kubernetes");
    diagnostics.add("config", "warn", "a server on one machine would refuse it: " + fault);
    return std::nullopt;
  }
}

MilliGpus sum_of_quotas(const Rules& rules) {
  std::map<std::string, MilliGpus> below;
  // Backwards, so that children come before their parents.
  for (const QueueRules& queue : std::views::reverse(rules.queues)) {
    MilliGpus of_models;
    for (const auto& [model, gpus] : queue.quota.models) of_models += gpus;
    const MilliGpus own = std::max(queue.quota.gpus.value_or(of_models), below[queue.name]);
    below[queue.parent] += own;
  }
  return below[""];
}

void check_for_machine(const Settings& settings, const Inventory& inventory,
                       Diagnostics& diagnostics) {
  const Cluster machine = describe_machine(inventory, settings.labels, "/");
  const MilliGpus quotas = sum_of_quotas(compile_rules(settings.config, machine));
  check_gpu_settings(settings.gpus, inventory);
  for (const std::string& warning : settings.warnings) diagnostics.add("config", "warn", warning);
  if (!inventory.gpus.empty() && quotas > one_gpu * std::ssize(inventory.gpus)) {
    diagnostics.add("config", "warn",
                    "the quotas add up to " + format_thousandths(quotas.value) +
                        " GPUs and this machine has " + std::to_string(inventory.gpus.size()) +
                        ", so each will shrink in proportion");
  }
}

// What is said of the file comes first.
Diagnostics examine(const Arguments& arguments) {
  const bool has_file = arguments.has("config");
  const std::string file = arguments.value("config").value_or(Value{}).text;
  Diagnostics of_file;
  Diagnostics of_site;
  const auto as_clusters = [&] {
    check_for_cluster(file);
    of_file.add("config", "ok", file + " is valid on Kubernetes");
  };
  if (arguments.has("kubernetes")) {
    if (!has_file) throw InputError("--kubernetes goes with --config");
    as_clusters();
    return of_file;
  }
  const Client client = connect(arguments);
  const Json server = ask_server(client, of_site);
  std::optional<Settings> settings;
  if (has_file && !is_of_cluster(server)) settings = settings_for_machine(file, server, of_file);
  if (has_file && !settings.has_value()) {
    as_clusters();
    if (server.is_null()) return of_file;
  }
  const Inventory inventory =
      server.is_null() ? check_without_server(of_site) : check_server(client, server, of_site);
  if (settings) {
    of_file.add("config", "ok", file + " is valid");
    check_for_machine(*settings, inventory, of_file);
  }
  of_file.append(of_site);
  return of_file;
}

int check(const Arguments& arguments) {
  const Diagnostics diagnostics = examine(arguments);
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
          .flags = {{"--config", "FILE", "Check a configuration too"},
                    {"--kubernetes", "", "Check only that configuration, as a cluster's"},
                    json_flag(),
                    socket_flag()}};
}

}  // namespace allot
