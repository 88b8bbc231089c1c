#include "host/confine/confinement.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "host/gpu/devices.hpp"
#include "host/stable_hash.hpp"
#include "os/files.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr std::array controllers{"memory", "pids", "cpu", "cpuset"};
constexpr const char* units_advice = "install the units in deploy/";

// Version 2 refuses this for a cgroup that has processes of its own. `controls` tells the outcome.
void hand_down_controllers(const Cgroup& cgroup) {
  if (!cgroup.folders.contains(Cgroup::unified)) return;
  // The last limits nothing, but counts each job's disk traffic.
  for (const char* controller : {"memory", "pids", "cpu", "cpuset", "io"}) {
    try {
      write_file(cgroup.folder(Cgroup::unified) + "/cgroup.subtree_control",
                 std::string("+") + controller);
    } catch (const std::system_error&) {
      // Without memory, the rest would turn the cgroup into one of threads. Any other can be
      // refused alone, as cpu is while there are real-time processes.
      if (std::string_view(controller) == "memory") return;
    }
  }
}

// A unit needs a process to stay active, and that must sit in a leaf.
void move_processes_to_leaf(const Cgroup& unit) {
  if (!unit.folders.contains(Cgroup::unified)) return;
  const Cgroup v2{{{Cgroup::unified, unit.folder(Cgroup::unified)}}};
  for (const pid_t process : v2.processes()) {
    v2.child("idle").create();
    v2.child("idle").admit(process);
  }
}

}  // namespace

std::string Confinement::name_for(const std::string& state_folder) {
  return fmt::format("allot-{:016x}",
                     stable_hash(std::filesystem::weakly_canonical(state_folder).string()));
}

Confinement::Confinement(const std::optional<std::string>& delegated,
                         const std::string& state_folder) {
  try {
    if (geteuid() != 0) throw std::runtime_error("the server does not run as root");
    set_up(find_cgroup(delegated), delegated.has_value(), name_for(state_folder));
  } catch (const std::runtime_error& error) {
    root_.remove();
    root_ = {};
    if (delegated)
      throw std::runtime_error("cannot use the cgroup " + *delegated + ": " + error.what());
    why_none_ = error.what();
  }
}

// This does nothing while a job is left.
Confinement::~Confinement() {
  shepherds_.remove();
  root_.remove();
}

void Confinement::set_up(const Cgroup& parent, bool delegated, const std::string& name) {
  if (!parent.folders.contains("devices") && !parent.folders.contains(Cgroup::unified))
    throw std::runtime_error("no cgroup hierarchy is mounted that can filter devices");
  if (delegated) {
    const auto exists = [](const auto& entry) { return std::filesystem::exists(entry.second); };
    if (std::ranges::none_of(parent.folders, exists)) throw std::runtime_error("it does not exist");
    move_processes_to_leaf(parent);
  }
  root_ = parent.child(name);
  // A job stays in its shepherd's unit.
  if (!delegated) root_.folders.erase("name=systemd");
  root_.create();
  hand_down_controllers(parent);
  hand_down_controllers(root_);

  const Cgroup trial = root_.child("trial");
  trial.create();
  for (const char* controller : controllers) {
    if (!trial.controls(controller)) lacking_.emplace_back(controller);
  }
  try {
    trial.filter_devices(no_gpu_devices());
  } catch (const std::system_error&) {
    trial.remove();
    throw;
  }
  trial.remove();
  if (!delegated) return;
  shepherds_ = root_.child(shepherds_name);
  shepherds_.create();
}

std::vector<Diagnostic> Confinement::diagnostics() const {
  if (!root_) {
    return {{"isolation", "warn",
             fmt::format("nothing holds a job to its GPUs, cpus or memory, because {}; {}",
                         why_none_, units_advice)}};
  }
  const bool v1 = root_.folders.contains("devices");
  std::vector<Diagnostic> found{
      {"isolation", "ok",
       fmt::format("each job has a cgroup (v{}) under {}, and can open only its own GPUs",
                   v1 ? 1 : 2, root_.folder(v1 ? "devices" : Cgroup::unified))}};
  if (!lacking_.empty()) {
    found.push_back({"isolation", "warn",
                     fmt::format("the server's cgroup hands down no controller for {}, so those "
                                 "limits are not enforced; {}",
                                 join(lacking_, ", "), units_advice)});
  }
  return found;
}

}  // namespace allot
