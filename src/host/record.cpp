#include "host/record.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <map>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::array state_names{"waiting",   "running", "stopping",
                                 "succeeded", "failed",  "cancelled"};

std::vector<std::string> common_environment(const JobRecord& job) {
  std::map<std::string, std::string> by_name;
  const auto set = [&](const std::string& entry) {
    by_name[entry.substr(0, entry.find('='))] = entry;
  };
  for (const std::string& entry : job.submitter.environment) set(entry);
  if (job.spec.workdir != job.submitter.folder) set("PWD=" + job.spec.workdir);
  for (const std::string& entry : job.spec.env) set(entry);
  for (const std::string_view name : given_variables) by_name.erase(std::string(name));
  set(fmt::format("ALLOT_JOB_ID={}", job.id));
  set(fmt::format("ALLOT_ATTEMPT={}", job.attempt));
  set(job.tag_variable());

  std::vector<std::string> environment;
  environment.reserve(by_name.size());
  for (auto& [name, entry] : by_name) environment.push_back(std::move(entry));
  return environment;
}

std::vector<std::string> replica_environment(const JobRecord& job, std::size_t rank) {
  std::vector<std::string> uuids;
  for (const GpuGrant& gpu : job.grants[rank].gpus) uuids.push_back(gpu.uuid);
  std::vector<std::string> variables{"ALLOT_GPUS=" + join(uuids, ","),
                                     "CUDA_VISIBLE_DEVICES=" + join(uuids, ",")};
  // An elastic job is a gang even at its smallest.
  if (job.spec.total_replicas() > 1) {
    variables.push_back(fmt::format("ALLOT_RANK={}", rank));
    variables.push_back(fmt::format("ALLOT_REPLICAS={}", job.grants.size()));
  }
  if (!job.spec.roles.empty())
    variables.push_back("ALLOT_ROLE=" + job.spec.roles.at(job.grants[rank].role).name);
  return variables;
}

}  // namespace

std::string JobRecord::label() const { return fmt::format("job {} ({})", id, spec.name); }

const char* to_string(JobState state) { return state_names.at(static_cast<std::size_t>(state)); }

JobState state_named(const std::string& name) {
  return static_cast<JobState>(std::ranges::find(state_names, name) - state_names.begin());
}

void JobRecord::enter(JobState next, Time now) {
  waited = waited_by(now);
  past.ran = ran_by(now);
  since = now;
  state = next;
}

Launch launch_for(const JobRecord& job) {
  Launch launch{job.spec.command,     common_environment(job), {},
                job.spec.workdir,     output_path(job),        job.submitter.umask,
                job.spec.stop_signal, job.spec.stop_grace,     job.spec.time_limit};
  if (launch.time_limit) *launch.time_limit -= job.past.ran;
  launch.append = job.attempt > 1;
  for (std::size_t rank = 0; rank < job.grants.size(); ++rank)
    launch.replicas.push_back(replica_environment(job, rank));
  return launch;
}

std::string output_path(const JobRecord& job) {
  std::string path = job.spec.output;
  if (path.empty()) return path;
  constexpr std::string_view mark = "{id}";
  for (std::size_t at = 0; (at = path.find(mark)) != std::string::npos;) {
    path.replace(at, mark.size(), std::to_string(job.id));
  }
  return std::filesystem::path(job.spec.workdir) / path;
}

Ending time_limit_ending(const JobRecord& job) {
  return {
      JobState::cancelled, "time_limit",
      "it reached its time_limit of " + format_duration(job.spec.time_limit.value_or(Millis{}))};
}

Ending lost_ending(const JobRecord& job) {
  const char* cause = job.submitter.client ? "its `allot run` ended without reporting a result"
                                           : "its shepherd died, so its result is unknown";
  return {JobState::failed, "lost",
          job.boot == boot_id() ? cause : "the machine restarted while it ran", "running"};
}

Ending ending_for(const JobRecord& job, const Exit& exit) {
  if (!exit.startup_error.empty())
    return {JobState::failed, "not_started", exit.startup_error, "startup", exit.code};
  // A job that ended by itself keeps its own result, even if a stop was on its way.
  if (exit.stop != Exit::Stop::none) {
    const bool told = job.state == JobState::stopping && !job.interrupted();
    Ending ending = told ? job.ending : time_limit_ending(job);
    if (!exit.skipped) ending.exit_code = exit.code;
    return ending;
  }
  if (exit.signal != 0) {
    return {JobState::failed, "signal", "it was killed by signal " + format_signal(exit.signal),
            "running", exit.code};
  }
  const std::string message = fmt::format("it exited with status {}", exit.code);
  if (exit.code != 0) return {JobState::failed, "exit", message, "running", exit.code};
  return {JobState::succeeded, "exit", message, "", 0};
}

}  // namespace allot
