#include "host/gpu/diagnostics.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "os/files.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// A status and a detail.
using Verdict = std::pair<std::string, std::string>;

Verdict on_shares(const Site& site, const Patrol& patrol, std::size_t gpu) {
  Means means = means_for(site, gpu);
  const Means& tried = patrol.station().last_tried[gpu];
  if (means.no_driver_limit.empty()) means.no_driver_limit = tried.no_driver_limit;
  if (means.no_mps.empty()) means.no_mps = tried.no_mps;
  const std::string watched =
      means.no_watching.empty()
          ? "watched: a job that overdraws one is killed, but its neighbour's allocation may fail "
            "first"
          : "not held, because " + means.no_watching;
  if (!site.inventory.gpus[gpu].mig.empty()) {
    return {"ok",
            "MIG slices are held by the hardware; ask for mig or isolation: hardware. Other "
            "shares are " +
                watched};
  }
  if (means.no_driver_limit.empty())
    return {"ok", "shares are capped by the driver's cgroup limit. Only MIG also divides compute"};
  if (means.no_mps.empty()) {
    return {"ok",
            "shares are capped by MPS, and watched in case a job gets round that. The "
            "driver's cgroup limit would be stronger: " +
                means.no_driver_limit};
  }
  return {"warn", fmt::format("shares are {}. The driver's cgroup limit would cap them: {}. So "
                              "would MPS: {}",
                              watched, means.no_driver_limit, means.no_mps)};
}

Verdict on_health(const Sample& sample) {
  if (sample.hears_xids || !sample.error.empty())
    return {"ok", "watched for Xids, ECC errors, throttling and loss"};
  return {"warn",
          "watched for ECC errors, throttling and loss, but the driver does not tell this "
          "server of Xids; it may to one that runs as root"};
}

// One line for the GPUs that are alike.
template <class Judge>
void add_by_gpu(const char* check, const Site& site, const Patrol& patrol, Judge judge,
                std::vector<Diagnostic>& diagnostics) {
  std::map<Verdict, std::vector<std::string>> gpus;
  for (std::size_t gpu = 0; gpu < site.inventory.gpus.size(); ++gpu) {
    if (patrol.watches(gpu)) gpus[judge(gpu)].push_back(std::to_string(gpu));
  }
  for (const auto& [verdict, indexes] : gpus) {
    diagnostics.push_back({check, verdict.first,
                           fmt::format("GPU{} {}: {}", indexes.size() > 1 ? "s" : "",
                                       join(indexes, ", "), verdict.second)});
  }
}

Diagnostic on_outsiders(const GpuSettings& settings, const Fence& fence) {
  if (!fence.error().empty())
    return {"outsiders", "fail", "the fence is not as configured: " + fence.error()};
  if (fence.stands()) {
    return {
        "outsiders", "ok",
        fmt::format("logins ({}) cannot open the GPUs; any other is named, and its GPU withheld",
                    settings.logins)};
  }
  if (!settings.knows_pids()) {
    return {"outsiders", "warn",
            fmt::format("{}, so they are noticed only on a GPU that has no job, and are neither "
                        "named nor stopped",
                        GpuSettings::foreign_pids)};
  }
  if (settings.outsiders == OutsiderPolicy::stop) {
    return {"outsiders", geteuid() == 0 ? "ok" : "warn",
            fmt::format("they are warned, and stopped after {}{}",
                        format_duration(settings.outsider_grace),
                        geteuid() == 0 ? "" : ", but only this user's: the server is not root")};
  }
  return {"outsiders", "warn",
          "they are named and their GPUs withheld, but they can use any GPU, also a job's; "
          "policy.outsiders: fence keeps logins off, and stop ends them"};
}

bool exists(const char* path) { return access(path, F_OK) == 0; }

// From the file alone, since a directory service could keep the server waiting.
std::string members_of(const std::string& group) {
  for (const std::string& line : split(try_read_file("/etc/group").value_or(""), "\n")) {
    if (line.starts_with(group + ":")) return line.substr(line.rfind(':') + 1);
  }
  return "";
}

}  // namespace

std::vector<Diagnostic> watch_diagnostics(const Site& site, const Patrol* patrol) {
  const GpuSettings& settings = site.settings.gpus;
  std::vector<Diagnostic> diagnostics;
  try {
    check_gpu_settings(settings, site.inventory);
  } catch (const InputError& error) {
    diagnostics.push_back({"gpus", "fail", error.what()});
  }
  if (patrol == nullptr) {
    const bool stated = settings.stated || settings.outsiders != OutsiderPolicy::report;
    diagnostics.push_back(
        {"sharing", "warn",
         fmt::format("pretend GPUs are not watched, and no share of one is held{}",
                     stated ? "; policy.outsiders and the gpus keys, but for unmanaged, have no "
                              "effect on them"
                            : "")});
    return diagnostics;
  }
  add_by_gpu(
      "sharing", site, *patrol, [&](std::size_t gpu) { return on_shares(site, *patrol, gpu); },
      diagnostics);
  add_by_gpu(
      "health", site, *patrol, [&](std::size_t gpu) { return on_health(patrol->last_sample(gpu)); },
      diagnostics);
  diagnostics.push_back(on_outsiders(settings, patrol->fence()));
  if (const std::string& error = patrol->station().claims.error(); !error.empty()) {
    diagnostics.push_back({"servers", "fail",
                           "another server could give out the same GPUs: " + error +
                               "; gpus.lock_folder names a folder that all can write to"});
  }
  return diagnostics;
}

std::vector<Diagnostic> ways_round_the_filter(bool fenced) {
  std::vector<Diagnostic> diagnostics;
  const auto warn = [&](const std::string& detail) {
    diagnostics.push_back({"bypass", "warn", detail});
  };
  constexpr std::array services{std::pair("docker", "/run/docker.sock"),
                                std::pair("lxd", "/var/snap/lxd/common/lxd/unix.socket"),
                                std::pair("incus-admin", "/var/lib/incus/unix.socket"),
                                std::pair("libvirt", "/run/libvirt/libvirt-sock")};
  for (const auto& [group, socket] : services) {
    const std::string members = members_of(group);
    if (members.empty() && !exists(socket)) continue;
    warn(fmt::format(
        "members of the group {}{} are as good as root, and can use any GPU outside a job", group,
        members.empty() ? "" : " (" + members + ")"));
  }
  constexpr const char* cure = "; policy.outsiders: fence closes that";
  if (!fenced && exists("/usr/sbin/sshd"))
    warn(std::string("a job can leave its cgroup by ssh to this machine") + cure);
  if (!fenced && exists("/run/systemd/system"))
    warn(std::string("a job can leave its cgroup by systemd-run --user") + cure);
  if ((exists("/usr/bin/crontab") && !exists("/etc/cron.allow")) ||
      (exists("/usr/bin/at") && !exists("/etc/at.allow"))) {
    warn(
        "cron or at can start a user's process outside any job and any fence; /etc/cron.allow and "
        "/etc/at.allow say for whom");
  }
  return diagnostics;
}

}  // namespace allot
