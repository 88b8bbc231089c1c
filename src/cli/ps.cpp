#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

std::vector<std::string> row_for(const Json& job) {
  std::string state = job.at("state");
  if (state == "failed" || job.at("end_reason") == "time_limit") {
    state +=
        " (" +
        (job["end_reason"] == "exit" ? "exit " + cell(job["exit_code"]) : cell(job["end_reason"])) +
        ")";
  }
  const std::string replicas = job.at("replicas") == 1 ? "" : cell(job["replicas"]) + " x ";
  return {cell(job.at("id")),
          cell(job.at("name")),
          cell(job.at("user")),
          state,
          replicas + cell(job.at("gpus").is_null() ? job.at("gpu_memory") : job["gpus"]),
          gpus_cell(job.at("placement")),
          duration_cell(job.at("waited_seconds")),
          duration_cell(job.at("ran_seconds"))};
}

int ps(const Arguments& arguments) {
  const Client client = connect(arguments);
  Json jobs = Json::array();
  Rows rows{{"ID", "NAME", "USER", "STATE", "GPUS", "ON", "WAITED", "RAN"}};
  client.get_all(arguments.has("all") ? "/v1/jobs?all=1&" : "/v1/jobs?", "id",
                 [&](const Json& job) {
                   if (arguments.has("json")) {
                     jobs.push_back(job);
                   } else {
                     rows.push_back(row_for(job));
                   }
                 });
  if (arguments.has("json")) {
    print_json(jobs);
  } else {
    print_table(rows);
    print_pretend_note(client.get("/v1/server"));
  }
  return 0;
}

}  // namespace

Command ps_command() {
  return {.name = "ps",
          .help = "List the waiting and running jobs",
          .run = ps,
          .flags = {{"-a,--all", "", "Include jobs that have ended"}, json_flag(), socket_flag()},
          .planned_flags = {"--watch"}};
}

}  // namespace allot
