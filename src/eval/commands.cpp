#include "eval/commands.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "os/process.hpp"
#include "os/spawning.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

constexpr std::int64_t longest_command_ms = 120'000;
constexpr std::size_t most_output = 16 << 20;

int signals() {
  static const Fd fd = signal_fd({SIGINT, SIGTERM, SIGHUP});
  return fd.get();
}

pid_t spawn_into(std::vector<std::string>& words, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  const SpawnAttributes attributes(true);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, words[0].c_str(), &actions, attributes.get(),
                                 pointers_to(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot run " + words[0] + ": " + std::strerror(error));
  return pid;
}

}  // namespace

void defer_signals() {
  signals();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

void pause(Millis time) {
  pollfd waited{signals(), POLLIN, 0};
  if (poll(&waited, 1, static_cast<int>(time.value)) > 0) throw Interrupted();
}

void rest() { poll(nullptr, 0, 200); }

Output try_command(std::vector<std::string> words) {
  // Not a pipe, which a daemon that the command starts would keep open.
  const Fd output(memfd_create("output", MFD_CLOEXEC), "cannot keep a command's output");
  const pid_t pid = spawn_into(words, output.get());
  const std::int64_t deadline = uptime_ms() + longest_command_ms;
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (uptime_ms() > deadline) {
      kill(-pid, SIGKILL);
      waitpid(pid, &status, 0);
      throw std::runtime_error(join(words, " ") + " did not finish within two minutes");
    }
    poll(nullptr, 0, 5);
  }
  lseek(output.get(), 0, SEEK_SET);
  return {status == 0, std::string(trim(read_up_to(output.get(), most_output, words[0])))};
}

std::string run_command(const std::vector<std::string>& words) {
  const Output output = try_command(words);
  if (!output.ok) throw std::runtime_error(join(words, " ") + " failed: " + output.text);
  return output.text;
}

}  // namespace allot::eval
