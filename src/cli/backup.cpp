#include "host/backup.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::string state_folder(const Arguments& arguments) {
  if (const std::optional<Value> state = arguments.value("state")) return state->text;
  const Client client = connect(arguments);
  if (client.is_remote())
    throw InputError("a backup is made on the server's own machine, and ALLOT_SERVER is set");
  try {
    return client.get("/v1/server").at("state_folder");
  } catch (const ServerDown&) {
    throw ServerDown("no server answers at " + client.address() +
                     "; to back up one that is stopped, name its folder with --state");
  }
}

int backup(const Arguments& arguments) {
  umask(077);  // the journal holds jobs' environments
  const std::string from = state_folder(arguments);
  const std::string& to = arguments.operands[0];
  if (to.empty()) throw InputError("the backup's folder needs a name");
  const Backup made = back_up(from, to, !arguments.has("no_logs"));
  if (arguments.has("json")) {
    print_json({{"state_folder", from},
                {"backup", to},
                {"jobs", made.jobs},
                {"events", made.events},
                {"logs", made.logs},
                {"bytes", made.bytes}});
  } else {
    print_line(fmt::format("{} has {}, {} and {} from {}", to, count_of(made.jobs, "job"),
                           count_of(made.events, "event"), count_of(made.logs, "log"), from));
  }
  return 0;
}

}  // namespace

Command backup_command() {
  return {.name = "backup",
          .help = "Copy the journal and the logs, while the server runs",
          .run = backup,
          .flags = {socket_flag(),
                    {"--state", "FOLDER", "The state folder (default: the running server's)"},
                    {"--no-logs", "", "Leave out the jobs' output"},
                    json_flag()},
          .operands = {"FOLDER", 1, 1, "a new folder, which `allot serve --state` can open"}};
}

}  // namespace allot
