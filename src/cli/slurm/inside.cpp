#include "cli/slurm/inside.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "host/machine.hpp"
#include "os/process.hpp"
#include "slurm/translation.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

// When the job reaches its time limit, by this machine's uptime.
std::optional<Millis> end_of_job() {
  const Json job = connect({}).get(job_path(variable("ALLOT_JOB_ID")));
  if (job.at("time_limit").is_null()) return std::nullopt;
  const auto ran = static_cast<std::int64_t>(job.at("ran_seconds").get<double>() * 1000);
  return Millis{uptime_ms() - ran} + read_duration(to_value(job["time_limit"]));
}

void describe_placement() {
  const Json job = despite_restarts(
      restart_patience_seconds, [] { return connect({}).get(job_path(variable("ALLOT_JOB_ID"))); });
  set_variable("SLURM_JOB_PARTITION", job.at("queue"));
  std::vector<std::string> gpus;
  for (const Json& index : job.at("placement").at(0).at("gpus")) gpus.push_back(index.dump());
  if (gpus.empty()) return;
  set_variable("SLURM_JOB_GPUS", join(gpus, ","));
  set_variable("SLURM_GPUS_ON_NODE", std::to_string(gpus.size()));
}

}  // namespace

void describe_job() {
  const auto set_all = [](const char* names, const std::string& value) {
    for (const std::string& name : split(names, " ")) set_variable(name, value);
  };
  set_all("SLURM_JOB_ID SLURM_JOBID", variable("ALLOT_JOB_ID"));
  set_all("SLURM_JOB_NODELIST SLURM_NODELIST SLURMD_NODENAME SLURM_SUBMIT_HOST", machine_name());
  set_all("SLURM_JOB_NUM_NODES SLURM_NNODES", "1");
  set_all("SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS", "0");
  set_variable("SLURM_CLUSTER_NAME", "allot");
  set_variable("SLURM_JOB_USER", user_name(getuid()));
  set_variable("SLURM_JOB_UID", std::to_string(getuid()));
  if (!variable("ALLOT_ARRAY_ID").empty()) {
    set_variable("SLURM_ARRAY_JOB_ID", variable("ALLOT_ARRAY_ID"));
    set_variable("SLURM_ARRAY_TASK_ID", variable("ALLOT_ARRAY_INDEX"));
  }
  if (const int attempt = std::stoi(variable("ALLOT_ATTEMPT")); attempt > 1)
    set_variable("SLURM_RESTART_COUNT", std::to_string(attempt - 1));
  const std::string scratch = variable("ALLOT_SCRATCH");
  set_variable("SLURM_TMPDIR", scratch.empty() ? own_folder() + "/tmp" : scratch);
  std::filesystem::create_directory(variable("SLURM_TMPDIR"));
  describe_placement();
}

// The server makes one for the progress file, and removes it with all that is in it.
std::string own_folder() {
  const std::filesystem::path file = variable("ALLOT_PROGRESS_FILE");
  if (file.empty()) throw std::runtime_error("the server could not make the job a folder");
  return file.parent_path();
}

Facts own_facts() {
  const std::string id = variable("SLURM_JOB_ID");
  const bool task = !variable("SLURM_ARRAY_JOB_ID").empty();
  return {id,
          task ? variable("SLURM_ARRAY_JOB_ID") : id,
          task ? variable("SLURM_ARRAY_TASK_ID") : no_index,
          variable("SLURM_JOB_NAME"),
          user_name(getuid()),
          variable("SLURMD_NODENAME")};
}

Care care_for(bool script) {
  const std::string given = variable(variables::signal);
  if (given.empty()) return {};
  const Warning warning = read_warning({Value::Kind::text, "--signal", given});
  if (warning.to_script != script) return {};
  const auto until = [before = warning.before, end = std::optional<Millis>()]() mutable {
    try {
      end = end_of_job();
    } catch (const ServerDown&) {
      if (!end) return std::optional(before);  // ask again before long
    }
    return end ? std::optional(*end - before - Millis{uptime_ms()}) : std::nullopt;
  };
  return {.warning_signal = warning.signal, .until_warning = until};
}

void redirect(int descriptor, const std::string& path, bool append) {
  const int writing = O_WRONLY | O_CREAT | O_APPEND | (append ? 0 : O_TRUNC);
  const Fd file(open(path.c_str(), descriptor == STDIN_FILENO ? O_RDONLY : writing, 0666),
                "cannot open " + in_quotes(path));
  dup2(file.get(), descriptor);
}

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace allot::slurm
