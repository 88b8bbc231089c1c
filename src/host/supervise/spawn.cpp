#include "host/supervise/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "os/fd.hpp"
#include "os/process.hpp"
#include "os/spawning.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr int cannot_prepare = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

[[noreturn]] void fail(const char* action, const std::string& path, int code) {
  const int error = errno;
  throw StartupError(
      std::string("cannot ") + action + " " + in_quotes(path) + ": " + std::strerror(error), code);
}

void write_to(int output) {
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
}

void read_nothing() { dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO); }

void open_output(const std::string& path, bool append) {
  // Without O_NONBLOCK, a FIFO that nobody reads would hold the job where nothing can stop it.
  const int flags = O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | (append ? 0 : O_TRUNC);
  const Fd output(open(path.c_str(), flags, 0666));
  if (!output) fail("write the output to", path, cannot_prepare);
  fcntl(output.get(), F_SETFL, O_APPEND);
  write_to(output.get());
}

[[noreturn]] void leave(int report, std::string_view message, int code) {
  _exit(write(report, message.data(), message.size()) < 0 ? cannot_prepare : code);
}

}  // namespace

std::string describe_status(int status) {
  return WIFSIGNALED(status) ? "was killed by signal " + format_signal(WTERMSIG(status))
                             : "exited with status " + std::to_string(WEXITSTATUS(status));
}

void execute(std::vector<std::string> command) {
  execvp(command[0].c_str(), pointers_to(command).data());
  fail("run", command[0], errno == ENOENT ? not_found : cannot_execute);
}

Spawner::Spawner(const Launch& launch, Overseer& overseer)
    : launch_(&launch), overseer_(&overseer), output_begun_(launch.append) {
  sigprocmask(SIG_SETMASK, nullptr, &mask_);
}

pid_t Spawner::replica(std::size_t rank) { return run(launch_->command, rank); }

pid_t Spawner::script(const std::string& line, std::size_t rank) {
  return run({"/bin/sh", "-c", line}, rank);
}

pid_t Spawner::run(std::vector<std::string> command, std::size_t rank) {
  // The child writes here why it failed; `exec` closes the pipe.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("run", command[0], cannot_prepare);
  const Fd reader(ends[0]);
  Fd writer(ends[1]);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("run", command[0], cannot_prepare);
  if (child == 0) {
    try {
      if (!overseer_->shares_terminal()) setsid();
      if (rank > 0) read_nothing();
      overseer_->lend_output();
      enter_job(parent, rank);
      if (!launch_->output.empty()) open_output(launch_->output, output_begun_);
      execute(std::move(command));
    } catch (const StartupError& error) {
      leave(writer.get(), error.what(), error.code);
    } catch (const std::exception& error) {
      leave(writer.get(), error.what(), cannot_prepare);
    }
  }
  output_begun_ = true;
  writer = Fd();
  const std::string error = read_up_to(reader.get(), 4096, "a pipe");
  if (error.empty()) return child;
  int status = 0;
  waitpid(child, &status, 0);
  throw StartupError(error, exit_code_of(status));
}

pid_t Spawner::check(int report, const std::function<void()>& check, std::size_t rank) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child != 0) return child;
  int failure = not_tried;
  try {
    setsid();
    read_nothing();
    write_to(report);
    // A check may not `exec`, which would close them.
    closefrom(STDERR_FILENO + 1);
    enter_job(parent, rank);
    failure = 1;
    check();
    _exit(0);
  } catch (const std::exception& error) {
    leave(STDERR_FILENO, error.what(), failure);
  }
}

void Spawner::enter_job(pid_t parent, std::size_t rank) const {
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
  overseer_->enclose();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // only now, because a change of user clears it
  if (getppid() != parent) _exit(cannot_prepare);
  umask(launch_->umask);
  if (chdir(launch_->workdir.c_str()) != 0)
    fail("enter the folder", launch_->workdir, cannot_prepare);

  // These last as long as the process, and the search for a command uses the job's PATH.
  static std::vector<std::string> variables = launch_->environment;
  for (const std::string& entry : launch_->replicas[rank]) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(variables, [&](const std::string& other) { return other.starts_with(name); });
    variables.push_back(entry);
  }
  static std::vector<char*> environment = pointers_to(variables);
  environ = environment.data();
}

}  // namespace allot
