#include "host/gpu/shares.hpp"

#include <filesystem>

#include "host/gpu/nvml.hpp"
#include "os/files.hpp"

namespace allot {
namespace {

// The soft limit is what the driver keeps for the cgroup when memory is short.
std::string set_limit(Sensor& gpu, const Cgroup& cgroup, nvml::Wide soft, nvml::Wide hard) {
  const std::string folder = cgroup.folder(Cgroup::unified);
  nvml::MemoryLimits limits{folder.c_str(), soft, hard};
  const nvml::Result result = nvml::call(nvml::set_memory_limits, gpu.device(), &limits);
  if (result == nvml::success) return "";
  if (result == nvml::no_such_function) return "it needs driver R615 or later";
  if (result == nvml::not_found)
    return "it needs +dmem in cgroup.subtree_control of each cgroup above " + folder;
  return nvml::Error(nvml::set_memory_limits.name, result).what();
}

// From Linux 6.14 the driver keeps its limits in this controller.
void hand_down_dmem(const std::string& folder) {
  if (try_read_file(folder + "/cgroup.controllers").value_or("").find("dmem") == std::string::npos)
    return;
  try {
    write_file(folder + "/cgroup.subtree_control", "+dmem");
  } catch (const std::system_error&) {
    return;  // the driver then says what is missing
  }
}

std::string why_no_watching(const Site& site, const GpuDevice& gpu) {
  if (!gpu.lists_processes) return "the driver does not list this GPU's processes";
  if (!gpu.memory.any()) return "the driver does not tell this GPU's memory";
  if (site.settings.gpus.knows_pids()) return "";
  return GpuSettings::foreign_pids;
}

}  // namespace

Means means_for(const Site& site, std::size_t gpu) {
  const GpuSettings& settings = site.settings.gpus;
  const GpuDevice& device = site.inventory.gpus[gpu];
  Means means{.no_watching = why_no_watching(site, device)};
  if (site.confinement.root().folder(Cgroup::unified).empty())
    means.no_driver_limit = "it needs a server that runs as root, with cgroup v2";
  if (!device.memory.any()) means.no_driver_limit = means.no_watching;
  if (!settings.cap_by_driver) means.no_driver_limit = "gpus.caps leaves it out";
  if (find_mps_program().empty())
    means.no_mps = "nvidia-cuda-mps-control is not on the server's PATH";
  // A program can do without the daemon, or start more clients, each with the whole cap.
  if (!means.no_watching.empty()) means.no_mps = "it holds only a job that is also watched";
  if (!settings.cap_by_mps) means.no_mps = "gpus.caps leaves it out";
  if (!device.mig.empty()) means.no_driver_limit = means.no_mps = "the GPU is in MIG mode";
  return means;
}

ShareHold hold_share(Sensor& gpu, const ShareOrder& order) {
  ShareHold hold{order.means, "capped"};
  Means& means = hold.means;
  if (means.no_driver_limit.empty()) {
    const auto bytes = static_cast<nvml::Wide>(order.size.value) << 20;
    means.no_driver_limit = set_limit(gpu, order.daemon.cgroup, bytes, bytes);
    if (means.no_driver_limit.empty()) return hold;
  }
  if (means.no_mps.empty()) {
    try {
      hold.variables = start_mps(order.daemon, find_mps_program(), order.gpu_uuid, order.size);
      hold.mps_folder = order.daemon.folder;
      return hold;
    } catch (const std::runtime_error& error) {
      means.no_mps = error.what();
    }
  }
  hold.enforced = means.no_watching.empty() ? "watched" : "none";
  return hold;
}

// The cgroups above keep a removed one's soft limit for ever.
void lift_driver_limit(Sensor& gpu, const Cgroup& cgroup) {
  if (cgroup.folders.contains(Cgroup::unified)) set_limit(gpu, cgroup, 0, nvml::no_limit);
}

std::string try_driver_limit(Sensor& gpu, const Cgroup& root) {
  const std::filesystem::path folder = root.folder(Cgroup::unified);
  if (nvml::address_of(nvml::set_memory_limits.name) != nullptr) {
    hand_down_dmem(folder.parent_path());
    hand_down_dmem(folder);
  }
  // On a cgroup of its own, because the jobs' soft limits add up in the root's.
  const Cgroup trial{{{Cgroup::unified, folder / ("gpu-trial-" + std::to_string(gpu.index()))}}};
  trial.create();
  try {
    std::string refusal = set_limit(gpu, trial, 0, nvml::no_limit);
    trial.remove();
    return refusal;
  } catch (const std::runtime_error& error) {
    trial.remove();
    return error.what();
  }
}

}  // namespace allot
