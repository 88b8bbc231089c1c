#pragma once

#include <csignal>
#include <functional>
#include <stdexcept>

#include "host/supervise/overseer.hpp"

namespace allot {

// The command could not be run. `code` is what a shell or `env` would exit with.
struct StartupError : std::runtime_error {
  StartupError(const std::string& message, int exit_code)
      : std::runtime_error(message), code(exit_code) {}
  int code;
};

// "exited with status 3", or "was killed by signal KILL".
std::string describe_status(int status);

// Starts the processes of one attempt. Each is enclosed, has the launch's folder, umask and
// environment, and dies if this process does.
class Spawner {
 public:
  // They get the signal mask that this process has now.
  Spawner(const Launch& launch, Overseer& overseer);

  // These write to the job's output, and throw StartupError.
  pid_t replica(std::size_t rank);
  pid_t script(const std::string& line, std::size_t rank);

  // Calls `check` in a process that leads a group of its own, with `report` as its output. What
  // that throws is written there too, and fails the check.
  pid_t check(int report, const std::function<void()>& check, std::size_t rank);
  // What a check that cannot be enclosed or started exits with. It says nothing about the job.
  static constexpr int not_tried = 251;

 private:
  pid_t run(std::vector<std::string> command, std::size_t rank);
  void enter_job(pid_t parent, std::size_t rank) const;

  const Launch* launch_;
  Overseer* overseer_;
  sigset_t mask_{};
  bool output_begun_;
};

// Replaces this process, or throws StartupError.
[[noreturn]] void execute(std::vector<std::string> command);

}  // namespace allot
