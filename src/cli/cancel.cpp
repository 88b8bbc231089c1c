#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int cancel(const Arguments& arguments) {
  const Client client = connect(arguments);
  std::vector<std::string> paths = existing_jobs(client, arguments);
  // Waiting jobs go first, or one could start on the GPUs that another's cancelling frees.
  std::ranges::stable_partition(
      paths, [&](const std::string& path) { return client.get(path).at("state") == "waiting"; });
  for (const std::string& path : paths) {
    const Json answer = client.post(path + "/cancel", Json::object());
    const std::string was = answer.at("was");
    if (was == "succeeded" || was == "failed")
      note("job " + cell(answer["id"]) + " had already " + was);
  }
  return 0;
}

}  // namespace

Command cancel_command() {
  return {.name = "cancel",
          .help = "Stop jobs, with every process that they started",
          .run = cancel,
          .flags = {socket_flag()},
          .operands = {"ID", 1, SIZE_MAX}};
}

}  // namespace allot
