#include "host/gpu/gpu_keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/gpu/idleness.hpp"
#include "spec/mig.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Gpus = std::vector<const GpuDevice*>;

// Those of the job's models.
struct Candidates {
  Gpus managed;
  std::vector<std::string> unmanaged;  // indexes
  std::string unavailable;             // why, for the first that is
};

Candidates candidates_for(const JobSpec& spec, const Site& site) {
  Candidates found;
  for (std::size_t index = 0; index < site.inventory.gpus.size(); ++index) {
    const GpuDevice& gpu = site.inventory.gpus[index];
    const auto matches = [&](const std::string& model) { return model_matches(model, gpu.model); };
    if (!spec.models.empty() && std::ranges::none_of(spec.models, matches)) continue;
    if (!gpu.unavailable.empty()) {
      if (found.unavailable.empty())
        found.unavailable = fmt::format(". GPU {} is unavailable: {}", index, gpu.unavailable);
    } else if (site.settings.gpus.manages(site.inventory, index)) {
      found.managed.push_back(&gpu);
    } else {
      found.unmanaged.push_back(std::to_string(index));
    }
  }
  return found;
}

void check_mig(const Part& part, const Candidates& gpus, bool pretend) {
  std::vector<std::string> offered;
  for (const GpuDevice* gpu : gpus.managed) {
    if (has_mig_profile({gpu->model, gpu->memory, gpu->mig}, part.mig)) return;
    for (const MigProfile& profile : gpu->mig) {
      if (std::ranges::count(offered, profile.name) == 0) offered.push_back(profile.name);
    }
  }
  if (!offered.empty()) {
    throw InputError(fmt::format("mig: {} is not a profile of this machine's GPUs, which have {}",
                                 part.mig, join(offered, ", ")));
  }
  throw InputError(fmt::format(
      "mig: no GPU that this job could have is in MIG mode; ask for gpu_memory or a fraction of a "
      "GPU, or {}{}",
      pretend ? "start the server with --pretend 1xH100-MIG"
              : "have an administrator run nvidia-smi -i GPU -mig 1 while the server is stopped",
      gpus.unavailable));
}

void check_several(const Part& part, const Candidates& gpus) {
  const std::int64_t count = part.gpus.value / one_gpu.value;
  const auto uncut =
      std::ranges::count_if(gpus.managed, [](const GpuDevice* gpu) { return gpu->mig.empty(); });
  if (count < 2 || count <= uncut || count > std::ssize(gpus.managed)) return;
  throw InputError(fmt::format(
      "gpus: {} for one replica cannot be had: a GPU in MIG mode cannot work together with "
      "another, and that leaves {}",
      count, uncut));
}

// The scheduler takes an unmanaged GPU for one that is out of service, and would wait for it.
void check_managed(const JobSpec& spec, const Candidates& gpus) {
  std::int64_t needed = 0;
  for (const Part& part : spec.parts()) {
    const int replicas = spec.elastic() ? spec.min_replicas : part.replicas;
    // Replicas share a GPU only as slices.
    const bool may_be_slices =
        !part.mig.empty() || (spec.isolation == Isolation::hardware && part.gpus < one_gpu);
    const std::int64_t each = part.gpu_memory.any() || !part.mig.empty()
                                  ? 1
                                  : (part.gpus.value + one_gpu.value - 1) / one_gpu.value;
    needed = may_be_slices ? std::max(needed, each) : needed + each * replicas;
  }
  if (gpus.unmanaged.empty() || needed <= std::ssize(gpus.managed)) return;
  throw InputError(
      fmt::format("this job needs {}, and allot manages {}: gpus.unmanaged leaves out {}",
                  count_of(needed, "GPU"), gpus.managed.size(), join(gpus.unmanaged, ", ")));
}

bool is_a_default(const JobSpec& spec, const Config& config) {
  const QueueConfig* queue = config.queues.find(spec.queue);
  return (queue ? queue->defaults : config.defaults).idle_timeout == spec.idle_timeout;
}

// Empty if some GPU that the part could have can tell.
std::string why_unmeasurable(const Part& part, const Candidates& gpus, const Site& site) {
  std::string why;
  for (const GpuDevice* gpu : gpus.managed) {
    if (!part.mig.empty() && gpu->mig.empty()) continue;
    why = why_idleness_is_unknown(*gpu, part.gpus < one_gpu, site.settings.gpus);
    if (why.empty()) break;
  }
  return why;
}

void check_idle_timeout(const JobSpec& spec, const Candidates& gpus, const Site& site) {
  std::string why = "this job has no GPU";
  for (const Part& part : spec.parts()) {
    if (!part.gpus.any() && !part.gpu_memory.any() && part.mig.empty()) continue;
    why = site.inventory.pretend ? "pretend GPUs do no work" : why_unmeasurable(part, gpus, site);
    if (!why.empty()) break;
  }
  // An administrator's default is for the jobs to which it can apply. The rest are told as they
  // run.
  if (why.empty() || (!site.inventory.pretend && is_a_default(spec, site.settings.config))) return;
  throw InputError("idle_timeout cannot be measured, because " + why + "; set it to none");
}

}  // namespace

void check_gpu_keys(const JobSpec& spec, const Site& site) {
  const Candidates gpus = candidates_for(spec, site);
  check_managed(spec, gpus);
  for (const Part& part : spec.parts()) {
    if (!part.mig.empty()) check_mig(part, gpus, site.inventory.pretend);
    check_several(part, gpus);
  }
  if (spec.idle_timeout) check_idle_timeout(spec, gpus, site);
}

}  // namespace allot
