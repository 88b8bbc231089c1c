#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int wait(const Arguments& arguments) {
  const Client client = connect(arguments);
  int status = 0;
  for (const std::string& path : existing_jobs(client, arguments)) {
    const Json job =
        despite_restarts(restart_patience_seconds, [&] { return client.get(path + "/wait"); });
    if (job.at("state") == "succeeded") continue;
    note(state_sentence(job, job.at("message")));
    status = 1;
  }
  return status;
}

}  // namespace

Command wait_command() {
  return {.name = "wait",
          .help = "Wait for jobs to end; exit 0 if all succeeded",
          .run = wait,
          .flags = {socket_flag()},
          .operands = {"ID", 1, SIZE_MAX},
          .planned_flags = {"--ready"}};
}

}  // namespace allot
