#include "host/admission.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "host/caller.hpp"
#include "host/gpu/gpu_keys.hpp"
#include "spec/explain.hpp"
#include "spec/limits.hpp"

namespace allot {
namespace {

std::size_t bytes_in(const Value& value) {
  std::size_t bytes = value.text.size() + 1;
  for (const Value& item : value.items)
    bytes += bytes_in(item) + (value.kind == Value::Kind::map ? item.key.size() : 0);
  return bytes;
}

// Reading the keys takes many times their size, and all but `env` are kept after the job has ended.
void check_size(const Value& keys, const Submitter& submitter) {
  if (Caller{submitter.account}.runs_the_server()) return;
  const Value* env = keys.find("env");
  const std::size_t env_bytes = env ? bytes_in(*env) : 0;
  if (env_bytes > limits::job_env_bytes)
    throw InputError(fmt::format("env is above the limit of {} KiB", limits::job_env_bytes >> 10));
  const Value* params = keys.find("params");  // they go when it ends, and count in its ration
  if (bytes_in(keys) - env_bytes - (params ? bytes_in(*params) : 0) + submitter.folder.size() >
      limits::job_key_bytes) {
    throw InputError(fmt::format("the job's command and other keys are above the limit of {} KiB",
                                 limits::job_key_bytes >> 10));
  }
}

void check_served(const JobSpec& spec, const Submitter& submitter) {
  if (submitter.client)
    throw InputError("port: a service outlives any terminal, so use allot submit, not allot run");
  const auto sets_port = [](const std::string& entry) { return entry.starts_with("ALLOT_PORT="); };
  if (std::ranges::any_of(spec.env, sets_port))
    throw InputError("env: ALLOT_PORT would have no effect: allot gives each replica its own");
}

// No shell has expanded a `~` in a job file.
void expand_home(std::string& path, const Submitter& submitter) {
  if (path != "~" && !path.starts_with("~/")) return;
  const auto is_home = [](const std::string& entry) { return entry.starts_with("HOME=/"); };
  const auto home = std::ranges::find_if(submitter.environment, is_home);
  if (home != submitter.environment.end()) path.replace(0, 1, home->substr(home->find('/')));
}

}  // namespace

void check_servable(const JobSpec& spec, const Site& site) {
  if (spec.total_replicas() > limits::server_replicas) {
    throw InputError(fmt::format("replicas: {} is above a server's limit of {}",
                                 spec.total_replicas(), limits::server_replicas));
  }
  check_gpu_keys(spec, site);
  // What is stored must read back, or the next server could not start.
  read_job(to_value(job_to_json(spec)), {}, Driver::server);
}

JobSpec read_submitted(const Value& keys, const Submitter& submitter, const Person& person,
                       const Site& site) {
  check_size(keys, submitter);
  JobSpec spec = read_queued_job(keys, site.settings.config, person, Driver::server);
  if (!spec.image.empty())
    throw InputError("image: a server runs no containers; that key is for Kubernetes");
  if (spec.command.empty()) throw InputError("the job has no command");
  check_deadline(spec, site.logbook.since_1970(site.now()));
  check_max_parallel(keys, spec);
  if (spec.is_array() && submitter.client)
    throw InputError(
        "array: its tasks cannot share a terminal, so use allot submit, not allot run");
  if (spec.is_service()) check_served(spec, submitter);
  if (spec.name.empty()) spec.name = command_name(spec);
  expand_home(spec.workdir, submitter);
  expand_home(spec.output, submitter);
  spec.workdir = spec.workdir.empty()
                     ? submitter.folder
                     : (std::filesystem::path(submitter.folder) / spec.workdir).string();
  check_servable(spec, site);
  return spec;
}

std::optional<std::string> refusal_for(const JobSpec& spec, Site& site) {
  if (std::optional<std::string> above = above_max(site.settings.config, spec)) return above;
  const std::optional<Refusal> never =
      site.scheduler.never_runs(site.compiler.request(0, spec, site.now()));
  if (!never) return std::nullopt;
  std::string text = "this job " + describe(*never, site.cluster, {}, &spec);
  for (std::size_t index = 0; index < site.inventory.gpus.size(); ++index) {
    const std::string& cause = site.inventory.gpus[index].unavailable;
    if (!cause.empty()) text += fmt::format(". GPU {} is unavailable: {}", index, cause);
  }
  return site.inventory.pretend ? text + ". The GPUs are pretend" : text;
}

}  // namespace allot
