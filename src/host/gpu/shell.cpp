#include "host/gpu/shell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "os/fd.hpp"
#include "os/spawning.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr int status_fd = 3;
constexpr std::size_t most_output = 65'536;
// The server cannot wait for its children, so an outer shell writes down how the inner one ended.
constexpr const char* outer_script = R"(/bin/sh -c "$0" sh "$@" 3>&-; echo $? >&3)";

bool take(const Account& account) {
  return syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         syscall(SYS_setresgid, account.gid, account.gid, account.gid) == 0 &&
         syscall(SYS_setresuid, account.uid, account.uid, account.uid) == 0;
}

// The parent has threads, so this makes nothing but system calls.
[[noreturn]] void be_the_child(const ShellCommand& command, int line, int output, char** words,
                               char** environment) {
  setsid();
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(line, status_fd);
  fcntl(status_fd, F_SETFD, 0);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  closefrom(status_fd + 1);
  char go = 0;
  if (read(status_fd, &go, 1) != 1 || chdir("/") != 0) _exit(1);
  if (command.account && geteuid() == 0 && !take(*command.account)) _exit(1);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execve(words[0], words, environment);
  _exit(1);
}

ShellResult run(const ShellCommand& command) {
  std::vector<std::string> words{"/bin/sh", "-c", outer_script, command.script};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<std::string> environment = command.environment;
  std::vector<char*> word_pointers = pointers_to(words);
  std::vector<char*> variable_pointers = pointers_to(environment);
  // Not a pipe, which a daemon that the command leaves behind would keep open.
  const Fd output(memfd_create("output", MFD_CLOEXEC), "memfd_create");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("socketpair");
  const Fd line(ends[0]);
  Fd far_end(ends[1]);

  const pid_t child = fork();
  if (child < 0) throw_errno("fork");
  if (child == 0) {
    be_the_child(command, far_end.get(), output.get(), word_pointers.data(),
                 variable_pointers.data());
  }
  far_end = Fd();
  command.cgroup.admit(child);  // if this throws, the child finds the line closed
  send(line.get(), "g", 1, MSG_NOSIGNAL);

  pollfd ended{line.get(), POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, static_cast<int>(command.patience.value))) <= 0) {
    kill(-child, SIGKILL);  // the line is open, so the pid is still its own
    return {false, "it did not end within " + format_duration(command.patience)};
  }
  char status = 0;
  const bool succeeded = read(line.get(), &status, 1) == 1 && status == '0';
  return {succeeded, read_last(output.get(), most_output, "a command's output")};
}

}  // namespace

std::string ShellResult::last_line() const {
  const std::vector<std::string> lines = split(output, "\n");
  return lines.empty() ? "it printed nothing" : printable(lines.back().substr(0, 200));
}

ShellResult run_shell(const ShellCommand& command) {
  try {
    return run(command);
  } catch (const std::system_error& error) {
    return {false, error.what()};
  }
}

}  // namespace allot
