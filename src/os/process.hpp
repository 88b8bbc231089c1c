#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace allot {

// A process, told apart from any later one that gets the same pid.
struct ProcessId {
  pid_t pid = 0;
  std::string birth;  // the boot and the clock tick at which it started
};

std::optional<ProcessId> identify(pid_t pid);
// A descriptor that becomes readable when the process ends; none if it has gone already.
Fd open_process(const ProcessId& process);
void signal_process(int process_fd, int signal);

// This user's processes whose command line `matches`.
std::vector<ProcessId> find_processes(
    const std::function<bool(const std::vector<std::string>&)>& matches);
std::vector<pid_t> children_of(pid_t parent);
// Signals the processes that `list` names, and no later owner of one of their pids.
void signal_listed(const std::function<std::vector<pid_t>()>& list, int signal);
// Whether the process started with `entry` ("NAME=value") in its environment.
bool has_in_environment(pid_t pid, const std::string& entry);
// Kills each of this user's processes that started with `entry` ("NAME=value") in its environment,
// and waits a moment for them to go.
void kill_by_environment(const std::string& entry);

bool catches_signal(pid_t pid, int signal);
std::optional<uid_t> effective_uid_of(pid_t pid);
// Whether all the user ids of the process are this one.
bool runs_only_as(pid_t pid, uid_t uid);
// When the machine runs out of memory, processes that have reserved none are killed first.
void rank_for_oom_killer(pid_t pid, bool has_reserved);

// As a shell reports a wait status.
int exit_code_of(int status);

// Blocks the signals, and returns a descriptor to read them from.
Fd signal_fd(std::initializer_list<int> signals);
// In the calling thread. Returns the mask that it had.
sigset_t block_all_signals();

// The path of this program.
std::string own_program();
// All its variables, as "NAME=value".
std::vector<std::string> own_environment();
// One of them; empty if it is not set.
std::string variable(const char* name);
std::string boot_id();
std::string user_name(uid_t uid);
// Milliseconds since boot, time asleep included.
std::int64_t uptime_ms();
// Milliseconds since 1970.
std::int64_t wall_clock_ms();

}  // namespace allot
