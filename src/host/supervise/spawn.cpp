#include "host/supervise/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "spec/text.hpp"

namespace allot {
namespace {

constexpr int cannot_prepare = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

[[noreturn]] void fail(const char* action, const std::string& path, int error, int code) {
  throw StartupError(
      std::string("cannot ") + action + " " + in_quotes(path) + ": " + std::strerror(error), code);
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns only if the command cannot be run.
void become_replica(const Launch& launch, std::size_t rank, Session session, const Fd& output) {
  if (session == Session::own) setsid();
  if (output) {
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
  }
  if (rank > 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);

  std::vector<std::string> command = launch.command;
  std::vector<std::string> variables = launch.environment;
  variables.insert(variables.end(), launch.replicas[rank].begin(), launch.replicas[rank].end());
  std::vector<char*> environment = pointers_to(variables);
  environ = environment.data();  // so that the search uses the job's PATH
  execvp(command[0].c_str(), pointers_to(command).data());
}

}  // namespace

Fd prepare_to_spawn(const Launch& launch) {
  umask(launch.umask);
  if (chdir(launch.workdir.c_str()) != 0)
    fail("enter the folder", launch.workdir, errno, cannot_prepare);
  if (launch.output.empty()) return {};
  // Without O_NONBLOCK, a FIFO that nobody reads would hold the job where nothing can stop it.
  const int flags = O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | (launch.append ? 0 : O_TRUNC);
  Fd output(open(launch.output.c_str(), flags, 0666));
  if (!output) fail("write the output to", launch.output, errno, cannot_prepare);
  fcntl(output.get(), F_SETFL, O_APPEND);
  return output;
}

pid_t spawn_replica(const Launch& launch, std::size_t rank, Session session, const Fd& output,
                    const sigset_t& mask) {
  // The child writes errno here if `exec` fails; success closes the pipe.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("run", launch.command[0], errno, cannot_prepare);
  const Fd reader(ends[0]);
  Fd writer(ends[1]);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("run", launch.command[0], errno, cannot_prepare);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(cannot_prepare);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    become_replica(launch, rank, session, output);
    const int error = errno;
    _exit(write(writer.get(), &error, sizeof error) > 0 ? not_found : cannot_prepare);
  }
  writer = Fd();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(reader.get(), &error, sizeof error)) > 0) {
    fail("run", launch.command[0], error, error == ENOENT ? not_found : cannot_execute);
  }
  return child;
}

}  // namespace allot
