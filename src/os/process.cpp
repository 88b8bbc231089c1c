#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>

#include "os/files.hpp"
#include "os/users.hpp"

namespace allot {
namespace {

std::vector<pid_t> all_pids() {
  std::vector<pid_t> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid > 0) pids.push_back(pid);
  }
  return pids;
}

std::optional<std::string> proc_file(pid_t pid, const char* name) {
  return try_read_file("/proc/" + std::to_string(pid) + "/" + name);
}

// A field of /proc/PID/stat, numbered as in proc(5). The name in field 2 may hold anything.
std::optional<std::string> stat_field(pid_t pid, int number) {
  const std::optional<std::string> stat = proc_file(pid, "stat");
  if (!stat) return std::nullopt;
  std::istringstream fields(stat->substr(stat->rfind(')') + 1));
  std::string field;
  for (int at = 3; at <= number; ++at) fields >> field;
  return field;
}

// What follows "Name:" in /proc/PID/status. Only the first line holds text of the process's own.
std::string status_field(pid_t pid, const std::string& name) {
  const std::string status = proc_file(pid, "status").value_or("");
  const std::size_t line = status.find("\n" + name + ":\t");
  if (line == std::string::npos) return "";
  const std::size_t start = line + name.size() + 3;
  return status.substr(start, status.find('\n', start) - start);
}

Fd pidfd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

}  // namespace

std::optional<ProcessId> identify(pid_t pid) {
  const std::optional<std::string> started = stat_field(pid, 22);
  if (!started) return std::nullopt;
  return ProcessId{pid, boot_id() + "/" + *started};
}

Fd open_process(const ProcessId& process) {
  Fd handle = pidfd(process.pid);
  const std::optional<ProcessId> now = identify(process.pid);
  return now && now->birth == process.birth ? std::move(handle) : Fd();
}

void signal_process(int process_fd, int signal) {
  syscall(SYS_pidfd_send_signal, process_fd, signal, nullptr, 0);
}

std::vector<ProcessId> find_processes(
    const std::function<bool(const std::vector<std::string>&)>& matches) {
  std::vector<ProcessId> found;
  for (const pid_t pid : all_pids()) {
    const std::optional<ProcessId> process = identify(pid);
    if (!process || !runs_only_as(pid, geteuid())) continue;
    std::istringstream line(proc_file(pid, "cmdline").value_or(""));
    std::vector<std::string> words;
    for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
    if (matches(words)) found.push_back(*process);
  }
  return found;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> pids = all_pids();
  std::erase_if(pids, [&](pid_t pid) { return stat_field(pid, 4) != std::to_string(parent); });
  return pids;
}

void signal_listed(const std::function<std::vector<pid_t>()>& list, int signal) {
  std::map<pid_t, Fd> handles;
  for (const pid_t pid : list()) handles[pid] = pidfd(pid);
  for (const pid_t pid : list()) signal_process(handles[pid].get(), signal);
}

bool has_in_environment(pid_t pid, const std::string& entry) {
  return ('\0' + proc_file(pid, "environ").value_or("")).find('\0' + entry + '\0') !=
         std::string::npos;
}

void kill_by_environment(const std::string& entry) {
  // Another round catches whatever was forked during the one before.
  bool found = true;
  for (int round = 0; found && round < 10; ++round) {
    found = false;
    for (const pid_t pid : all_pids()) {
      // Opened before the check, so that the signal cannot reach a later owner of the pid.
      const Fd handle = pidfd(pid);
      if (!handle || pid == getpid() || !has_in_environment(pid, entry)) continue;
      found = true;
      signal_process(handle.get(), SIGKILL);
      pollfd gone{handle.get(), POLLIN, 0};
      poll(&gone, 1, 100);
    }
  }
}

bool catches_signal(pid_t pid, int signal) {
  return (std::strtoull(status_field(pid, "SigCgt").c_str(), nullptr, 16) >> (signal - 1) & 1U) !=
         0;
}

std::optional<uid_t> effective_uid_of(pid_t pid) {
  std::istringstream ids(status_field(pid, "Uid"));
  uid_t real = 0;
  uid_t effective = 0;
  return ids >> real >> effective ? std::optional(effective) : std::nullopt;
}

bool runs_only_as(pid_t pid, uid_t uid) {
  const std::string id = std::to_string(uid);
  return status_field(pid, "Uid") == id + "\t" + id + "\t" + id + "\t" + id;
}

void rank_for_oom_killer(pid_t pid, bool has_reserved) {
  const Fd file(
      open(("/proc/" + std::to_string(pid) + "/oom_score_adj").c_str(), O_WRONLY | O_CLOEXEC));
  const std::string_view score = has_reserved ? "0" : "1000";
  // Only a container that lets nobody lower it refuses.
  [[maybe_unused]] const ssize_t written = write(file.get(), score.data(), score.size());
}

int exit_code_of(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Fd signal_fd(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return {signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"};
}

sigset_t block_all_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string boot_id() {
  static const std::string id = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return id.substr(0, id.find('\n'));
}

std::string user_name(uid_t uid) {
  const std::optional<User> user = find_user(uid);
  return user ? user->name : std::to_string(uid);
}

std::int64_t uptime_ms() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

std::int64_t wall_clock_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace allot
