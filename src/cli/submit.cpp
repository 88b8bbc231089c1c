#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"
#include "spec/document.hpp"
#include "spec/job.hpp"
#include "spec/text.hpp"
#include "spec/traces.hpp"

namespace allot {
namespace {

// One job, a list of them, or a map with `jobs`.
std::vector<Value> read_job_file(const std::string& path) {
  std::vector<Value> jobs;
  const std::string name = lower(path);
  if (name.ends_with(".csv") || name.ends_with(".tsv")) {
    read_job_table(path, [&](const Value& row) { jobs.push_back(row); });
    return jobs;
  }
  if (name.ends_with(".sh") || name.ends_with(".py")) {
    throw InputError(path + " is not a job file (YAML, JSON or CSV); to run it: allot submit -- " +
                     path);
  }
  const Value document = read_document(path);
  if (document.kind != Value::Kind::map) return document.as_list();
  const Value* list = document.find("jobs");
  if (list == nullptr) return {document};
  document.check_keys({"jobs"});
  return list->as_list();
}

// Flags win over the file, but `--env` adds to the file's.
Json overlay(const Value& file_job, const Value& flags) {
  std::vector<std::string> env =
      read_job(flags, read_job(file_job, {}, Driver::server), Driver::server).env;
  Json job = file_job.kind == Value::Kind::map ? to_json(file_job) : Json::object();
  if (flags.find("gpus")) job.erase("gpu_memory");
  if (flags.find("gpu_memory")) job.erase("gpus");
  job.update(to_json(flags));
  job["env"] = bytes_to_json(env);
  return job;
}

int submit(const Arguments& arguments) {
  const Value flags = job_from_flags(arguments);
  if (arguments.operands.empty() && !arguments.command)
    throw InputError("give a job file, or a command after --");
  const std::vector<Value> jobs =
      arguments.operands.empty() ? std::vector<Value>(1) : read_job_file(arguments.operands[0]);
  if (jobs.empty()) throw InputError(arguments.operands[0] + " holds no job");

  Json body{{"jobs", Json::array()}, {"submitter", this_submitter()}};
  for (const Value& job : jobs) body["jobs"].push_back(overlay(job, flags));
  try {
    const Json answer = connect(arguments).post("/v1/jobs", body);
    for (const Json& id : answer.at("ids")) print_line(id.dump());
  } catch (const ApiError& error) {
    if (!error.index) throw;
    throw InputError(jobs.at(*error.index).origin.prefix() + error.what());
  }
  return 0;
}

}  // namespace

Command submit_command() {
  return with_job_flags(
      {.name = "submit",
       .help = "Queue a job and print its id",
       .run = submit,
       .operands = {"FILE", 0, 1, "one job or several, as YAML, JSON or CSV; flags apply to each"},
       .planned_flags = {"--dry-run"}});
}

}  // namespace allot
