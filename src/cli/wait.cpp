#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/failure.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

// A service that is asleep takes requests, and nothing else would wake it.
bool is_ready(const Json& job) { return job.at("state") == "running" || job["state"] == "asleep"; }

// Or until it has ended.
Json await_ready(const Client& client, const std::string& path) {
  Json job = client.get(path);
  while (job.at("ended_at").is_null() && !is_ready(job))
    job = client.get(path + "/wait?while=" + cell(job["state"]));
  return job;
}

int wait(const Arguments& arguments) {
  const Client client = connect(arguments);
  const bool until_ready = arguments.has("ready");
  int status = 0;
  for (const std::string& path : existing_jobs(client, arguments)) {
    const Json job = despite_restarts(restart_patience_seconds, [&] {
      return until_ready ? await_ready(client, path) : client.get(path + "/wait");
    });
    if (is_ready(job)) continue;
    if (job["state"] == "succeeded" && (!until_ready || job.value("was_ready", Json()) != false))
      continue;
    note(staged_sentence(job, job.at("message")));
    for (const std::string& line : quoted_log(log_tail(client, job))) note(line);
    if (const std::string advice = advice_on_tasks(job); !advice.empty()) note(advice);
    status = 1;
  }
  return status;
}

}  // namespace

Command wait_command() {
  return {
      .name = "wait",
      .help = "Wait for jobs to end; exit 0 if all succeeded",
      .run = wait,
      .flags = {{"--ready", "", "Wait only until they are running: started, ready and verified"},
                socket_flag()},
      .operands = job_ids(SIZE_MAX)};
}

}  // namespace allot
