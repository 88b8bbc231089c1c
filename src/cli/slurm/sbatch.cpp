#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"

namespace allot::slurm {
namespace {

// These stand above a script's directives, and below the command line.
void read_variables(Options& options) {
  for (const auto& [variable, option] : {std::pair("SBATCH_ACCOUNT", "account"),
                                         {"SBATCH_ARRAY_INX", "array"},
                                         {"SBATCH_CONSTRAINT", "constraint"},
                                         {"SBATCH_ERROR", "error"},
                                         {"SBATCH_EXPORT", "export"},
                                         {"SBATCH_GPUS", "gpus"},
                                         {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
                                         {"SBATCH_GRES", "gres"},
                                         {"SBATCH_JOB_NAME", "job-name"},
                                         {"SBATCH_MEM_PER_NODE", "mem"},
                                         {"SBATCH_OUTPUT", "output"},
                                         {"SBATCH_PARTITION", "partition"},
                                         {"SBATCH_QOS", "qos"},
                                         {"SBATCH_SIGNAL", "signal"},
                                         {"SBATCH_TIMELIMIT", "time"}}) {
    if (const char* value = std::getenv(variable))
      options.read(sbatch_options(), {fmt::format("--{}={}", option, value)},
                   {std::make_shared<std::string>(variable)});
  }
}

// `operands` then begin with a name for it.
Script script_for(const Options& typed, Words& operands) {
  if (typed.has("wrap")) {
    if (!operands.empty()) throw InputError("--wrap stands in place of a script");
    operands = {"wrap"};
    return read_script("#!/bin/sh\n" + typed.text("wrap") + "\n", "--wrap");
  }
  if (!operands.empty()) return read_script(read_input_file(operands[0]), operands[0]);
  operands = {"sbatch"};
  return read_script(read_input_file("/dev/stdin"), "standard input");
}

int await_end(const Client& client, const std::string& id) {
  const Json job = despite_restarts(restart_patience_seconds,
                                    [&] { return client.get(job_path(id) + "/wait"); });
  if (job.at("state") == "succeeded") return 0;
  return job.at("end_reason") == "exit" ? job.at("exit_code").get<int>() : 1;
}

int test_only(const Client& client, const Json& job) {
  const Json answer = client.post("/v1/dry-run", job);
  if (answer.at("outcome") == "rejected") throw InputError("this job " + cell(answer.at("reason")));
  note(fmt::format("the job would {}: {}", answer["outcome"] == "waits" ? "wait" : "start",
                   cell(answer.at("reason"))));
  return 0;
}

}  // namespace

int sbatch(Words words) {
  Options typed;
  Words operands = typed.read(sbatch_options(), words);
  if (print_about(typed, sbatch_options())) return 0;
  Script script = script_for(typed, operands);
  Options& options = script.options;
  read_variables(options);
  options.read(sbatch_options(), std::move(words));

  const Client client = connect({});
  Json job =
      job_for(client, options, std::filesystem::path(operands[0]).filename(), operands, &script);
  if (!client.is_remote()) job["submitter"] = submitter_for(options);
  if (options.has("test-only")) return test_only(client, job);
  const std::string id = client.post("/v1/jobs", job).at("id").dump();
  if (options.has("parsable")) {
    print_line(id);
  } else if (!options.has("quiet")) {
    print_line("Submitted batch job " + id);
  }
  std::fflush(stdout);
  return options.has("wait") ? await_end(client, id) : 0;
}

}  // namespace allot::slurm
