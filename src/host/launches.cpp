#include "host/launches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

namespace allot {
namespace {

// Unlike `given_variables`, this is a name that jobs have been free to use, so their `env` wins.
void add_unless_set(const JobRecord& job, const std::string& name, const std::string& value,
                    std::vector<std::string>& variables) {
  const auto sets_it = [&](const std::string& entry) { return entry.starts_with(name + "="); };
  if (std::ranges::none_of(job.spec.env, sets_it)) variables.push_back(name + "=" + value);
}

std::vector<std::string> replica_environment(const JobRecord& job, std::size_t rank) {
  std::vector<std::string> variables = job.access.variables.at(rank);
  if (job.is_crew()) {
    variables.push_back(fmt::format("ALLOT_PORT={}", job.seats.at(rank).port));
    variables.push_back(fmt::format("ALLOT_RANK={}", job.seats[rank].rank));
    variables.push_back(fmt::format("ALLOT_REPLICAS={}", job.spec.replicas));
  } else if (job.spec.total_replicas() > 1) {  // an elastic job is a gang even at its smallest
    variables.push_back(fmt::format("ALLOT_RANK={}", rank));
    variables.push_back(fmt::format("ALLOT_REPLICAS={}", job.grants.size()));
  }
  if (!job.is_crew() && (job.spec.elastic() || !job.spec.speeds.empty()))
    add_unless_set(job, "ALLOT_SIZE", size_name(job.spec, job.grants), variables);
  if (!job.enclosure.progress.empty())
    add_unless_set(job, "ALLOT_PROGRESS_FILE", job.progress_file(), variables);
  if (!job.spec.roles.empty())
    variables.push_back("ALLOT_ROLE=" + job.spec.roles.at(job.grants[rank].role).name);
  if (job.enclosure.scratch.empty()) return variables;
  const std::string scratch = fmt::format("{}/{}", job.enclosure.scratch, rank);
  variables.push_back("ALLOT_SCRATCH=" + scratch);
  add_unless_set(job, "TMPDIR", scratch, variables);
  return variables;
}

}  // namespace

std::vector<std::string> common_environment(const JobRecord& job) {
  std::map<std::string, std::string> by_name;
  const auto set = [&](const std::string& entry) {
    by_name[entry.substr(0, entry.find('='))] = entry;
  };
  for (const std::string& entry : job.submitter.environment) set(entry);
  // They would be those of the task that submitted it.
  for (const char* name : {"ALLOT_ARRAY_INDEX", "ALLOT_ARRAY_ID"}) by_name.erase(name);
  if (job.spec.workdir != job.submitter.folder) set("PWD=" + job.spec.workdir);
  for (const std::string& entry : job.spec.env) set(entry);
  for (const std::string_view name : given_variables) by_name.erase(std::string(name));
  set(fmt::format("ALLOT_JOB_ID={}", public_id(job.id)));
  set(fmt::format("ALLOT_ATTEMPT={}", job.attempt));
  set(job.tag_variable());
  if (job.task) set(fmt::format("ALLOT_ARRAY_ID={}", job.task->array));
  if (!job.enclosure.checkpoints.empty()) set("ALLOT_CHECKPOINT_DIR=" + job.enclosure.checkpoints);

  std::vector<std::string> environment;
  environment.reserve(by_name.size());
  for (auto& [name, entry] : by_name) environment.push_back(std::move(entry));
  return environment;
}

Launch launch_for(const JobRecord& job) {
  Launch launch{job.spec.command,     common_environment(job), {},
                job.spec.workdir,     output_path(job),        job.submitter.umask,
                job.spec.stop_signal, job.spec.stop_grace,     job.spec.time_limit};
  if (launch.time_limit) *launch.time_limit -= job.past.ran;
  launch.append = job.attempt > 1;
  launch.stages = job.stages();
  launch.serves = job.is_crew();
  launch.account = job.submitter.account;
  launch.cgroup = job.cgroup;
  launch.reserves_memory = job.reserved().memory.any();
  if (!job.enclosure.scratch_is_mounted) launch.measured_folder = job.enclosure.scratch;
  launch.disk = job.reserved().disk;
  launch.mps_folders = job.access.mps_folders;
  for (std::size_t rank = 0; rank < job.grants.size(); ++rank)
    launch.replicas.push_back(replica_environment(job, rank));
  return launch;
}

std::string output_path(const JobRecord& job) {
  std::string path = job.spec.output;
  if (path.empty()) return path;
  const auto fill = [&](std::string_view mark, JobId id) {
    for (std::size_t at = 0; (at = path.find(mark)) != std::string::npos;)
      path.replace(at, mark.size(), std::to_string(id));
  };
  fill("{id}", public_id(job.id));
  if (job.task) fill("{array}", job.task->array);
  return std::filesystem::path(job.spec.workdir) / path;
}

}  // namespace allot
