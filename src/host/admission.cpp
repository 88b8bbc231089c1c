#include "host/admission.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "spec/explain.hpp"
#include "spec/limits.hpp"

namespace allot {

JobSpec read_submitted(const Value& keys, const Submitter& submitter, const Site& site) {
  JobSpec spec = read_queued_job(keys, site.settings.config, site.user, Driver::server);
  if (spec.command.empty()) throw InputError("the job has no command");
  if (spec.total_replicas() > limits::server_replicas) {
    throw InputError(fmt::format("replicas: {} is above a server's limit of {}",
                                 spec.total_replicas(), limits::server_replicas));
  }
  for (const Part& part : spec.parts()) {
    if (part.mig.empty()) continue;
    throw InputError(
        "mig: this version of allot gives out MIG slices only in allot sim; on a server, ask for "
        "gpu_memory or a fraction of a GPU");
  }
  if (spec.name.empty()) spec.name = command_name(spec);
  spec.workdir = spec.workdir.empty()
                     ? submitter.folder
                     : (std::filesystem::path(submitter.folder) / spec.workdir).string();
  // What is stored must read back, or the next server could not start.
  read_job(to_value(job_to_json(spec)), {}, Driver::server);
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
