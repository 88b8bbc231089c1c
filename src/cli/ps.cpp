#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/job.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// Whichever of its keys for GPUs a job or a role states; null if none.
Json gpus_in(const Json& keys) {
  for (const char* key : gpu_keys) {
    if (Json value = keys.value(key, Json()); !value.is_null()) return value;
  }
  return nullptr;
}

// "1g-7g" or "2-8 x 1". The sizes come smallest first.
std::string sizes_cell(const Json& job, const Json& speeds) {
  const std::string least = speeds.begin().key();
  const std::string most = std::prev(speeds.end()).key();
  const std::string range = least == most ? most : least + "-" + most;
  return most.find('g') == std::string::npos ? range + " x " + cell(gpus_in(job)) : range;
}

// "2", "16Gi", "1g.10gb", "4 x 1", "2-4 x 1", or for roles "0 + 3 x 1".
std::string request_cell(const Json& job) {
  if (const Json speeds = job.value("speeds", Json()); !speeds.empty())
    return sizes_cell(job, speeds);
  const bool sleeps = !job.value("sleep_after", Json()).is_null();
  const Json roles = job.value("roles", Json());
  std::vector<std::string> parts;
  for (const Json& part : roles.is_null() ? Json::array({job}) : roles) {
    const Json own = gpus_in(part);
    const Json least = sleeps ? Json(0) : part.value("min_replicas", Json());
    const Json& most = part.at("replicas");
    const std::string range = least.is_null() || least == most ? "" : cell(least) + "-";
    parts.push_back((most == 1 ? "" : range + cell(most) + " x ") +
                    cell(own.is_null() ? gpus_in(job) : own));
  }
  return join(parts, " + ");
}

std::vector<std::string> row_for(const Json& job) {
  std::string state = job.at("state");
  // How another user's job ended is not shown.
  if (!job.at("end_reason").is_null() && (state == "failed" || job["end_reason"] == "time_limit")) {
    state +=
        " (" +
        (job["end_reason"] == "exit" ? "exit " + cell(job["exit_code"]) : cell(job["end_reason"])) +
        ")";
  }
  if (job.value("at_risk", Json()) == true && job["end_reason"].is_null()) state += " (at risk)";
  return {cell(job.at("id")),
          cell(job.at("name")),
          cell(job.at("user")),
          cell(job.at("queue")),
          state,
          request_cell(job),
          placement_cell(job),
          duration_cell(job.at("waited_seconds")),
          duration_cell(job.at("ran_seconds"))};
}

int ps(const Arguments& arguments) {
  const Client client = connect(arguments);
  Json jobs = Json::array();
  Rows rows{{"ID", "NAME", "USER", "QUEUE", "STATE", "GPUS", "ON", "WAITED", "RAN"}};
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
    print_pretend_note(client.get("/v1/server?brief=1"));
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
