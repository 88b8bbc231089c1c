#include "host/gpu/mps.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "host/gpu/shell.hpp"
#include "host/stable_hash.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

// A daemon's folder is the server's. It holds a link to the control program, which a shepherd has
// no PATH to find, and `pipe`, which is the user's and which root therefore never enters.

namespace allot {
namespace {

constexpr const char* program_name = "nvidia-cuda-mps-control";
constexpr const char* system_path = "/usr/local/bin:/usr/bin:/bin";
constexpr gid_t no_group = 65534;

std::string pipe_variable(const std::string& folder) {
  return "CUDA_MPS_PIPE_DIRECTORY=" + folder + "/pipe";
}

std::vector<std::string> environment_for(const std::string& folder) {
  return {fmt::format("PATH={}:{}", folder, system_path), pipe_variable(folder),
          "CUDA_MPS_LOG_DIRECTORY=" + folder + "/pipe"};
}

// Runs a script as the daemon's user, if the folder is one that a server made. The script is
// outside the job's cgroup, so it takes another group, which keeps the user from tracing it.
void run_as_its_user(const std::string& folder, const char* script,
                     std::vector<std::string> arguments) {
  struct stat outer{};
  struct stat pipe{};
  if (lstat(folder.c_str(), &outer) != 0 || !S_ISDIR(outer.st_mode) ||
      (outer.st_uid != 0 && outer.st_uid != geteuid()) ||
      lstat((folder + "/pipe").c_str(), &pipe) != 0)
    return;
  run_shell({script, std::move(arguments), environment_for(folder), Millis{3000},
             Account{pipe.st_uid, no_group}});
}

void make_folder(const MpsDaemon& daemon, const std::string& program) {
  const std::string pipe = daemon.folder + "/pipe";
  if (mkdir(daemon.folder.c_str(), 0700) != 0 || mkdir(pipe.c_str(), 0700) != 0 ||
      symlink(program.c_str(), (daemon.folder + "/" + program_name).c_str()) != 0 ||
      (geteuid() == 0 && chown(pipe.c_str(), daemon.account.uid, daemon.account.gid) != 0) ||
      chmod(daemon.folder.c_str(), 0755) != 0)
    throw_errno("cannot make " + daemon.folder);
}

}  // namespace

std::string find_mps_program() {
  const std::string path = variable("PATH");
  for (const std::string& folder : split(path.empty() ? system_path : path, ":")) {
    std::string program = folder + "/" + program_name;
    if (folder.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
  }
  return "";
}

// Not in the state folder, which jobs cannot enter, and whose path may be too long for a socket.
std::string mps_folder_for(const std::string& tag, std::size_t rank) {
  return fmt::format("/tmp/allot-mps-{:016x}", stable_hash(std::to_string(rank) + tag));
}

std::vector<std::string> start_mps(const MpsDaemon& daemon, const std::string& program,
                                   const std::string& gpu_uuid, Mib cap) {
  make_folder(daemon, program);
  // The daemon shows its clients one GPU, as number 0. It looks for its server beside itself.
  constexpr const char* script = R"(
    PATH=$PATH:$2
    nvidia-cuda-mps-control -d || exit
    echo "set_default_device_pinned_mem_limit 0 $1" | nvidia-cuda-mps-control)";
  const std::string size = fmt::format("{}M", cap.value);
  ShellCommand command{script,
                       {size, std::filesystem::path(program).parent_path()},
                       environment_for(daemon.folder),
                       Millis{10'000},
                       daemon.account,
                       daemon.cgroup};
  command.environment.push_back("CUDA_VISIBLE_DEVICES=" + gpu_uuid);
  command.environment.push_back(daemon.tag_variable);
  if (const ShellResult result = run_shell(command); !result.succeeded) {
    stop_mps(daemon.folder);
    throw std::runtime_error(fmt::format("{} failed: {}", program_name, result.last_line()));
  }
  // A limit that the job inherited might name another GPU, which would lift the daemon's.
  return {pipe_variable(daemon.folder), "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=0=" + size};
}

void stop_mps(const std::string& folder) {
  run_as_its_user(folder, "echo quit | nvidia-cuda-mps-control", {});
  run_as_its_user(folder, R"(find "$1" -mindepth 1 -delete)", {folder + "/pipe"});
  struct stat outer{};
  if (lstat(folder.c_str(), &outer) != 0 || outer.st_uid != geteuid()) return;
  rmdir((folder + "/pipe").c_str());
  unlink((folder + "/" + program_name).c_str());
  rmdir(folder.c_str());
}

void detach_mps_clients(const std::string& folder, const std::vector<pid_t>& processes) {
  constexpr const char* script = R"sh(
    set -f
    ask() { echo "$*" | nvidia-cuda-mps-control; }
    for server in $(ask get_server_list); do
      for client in $(ask get_client_list "$server"); do
        case " $1 " in *" $client "*) ask terminate_client "$server" "$client" ;; esac
      done
    done)sh";
  if (!processes.empty())
    run_as_its_user(folder, script, {fmt::to_string(fmt::join(processes, " "))});
}

}  // namespace allot
