#include "host/supervise/attempt.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "host/supervise/supervisor.hpp"
#include "os/files.hpp"

namespace allot {
namespace {

constexpr int control_fd = 3;

class ControlFifo final : public StopSource {
 public:
  int fd() override { return control_fd; }

  // The server writes each request in one piece.
  std::optional<Millis> stop_requested() override {
    Millis grace;
    if (read(control_fd, &grace.value, sizeof grace.value) != sizeof grace.value)
      return std::nullopt;
    return grace;
  }
};

// The shepherd gets a session of its own, no environment, and no descriptor but these.
void spawn_shepherd(std::string folder, const Fd& control, const Fd& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, control.get(), control_fd);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, control_fd + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string program = "allot";
  std::string command = "shepherd";
  const std::array<char*, 4> arguments{program.data(), command.data(), folder.data(), nullptr};
  // /proc/self/exe is still this version of the program after an upgrade has replaced the file.
  const int error = posix_spawn(nullptr, "/proc/self/exe", &actions, &attributes, arguments.data(),
                                &arguments.back());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start a shepherd");
}

}  // namespace

void Attempt::start(const Launch& launch, const std::string& log) const {
  remove();
  make_private_folder(folder_);
  write_file(path("launch.json"), dump(to_json(launch)));
  if (mkfifo(path("control").c_str(), 0600) != 0) throw_errno(path("control"));
  // Open for writing too, so that it does not read as closed while no server is connected.
  const Fd control(open(path("control").c_str(), O_RDWR | O_CLOEXEC), path("control"));
  const Fd output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), log);
  spawn_shepherd(folder_, control, output);
}

Fd Attempt::connect() const {
  Fd control(open(path("control").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!control && errno != ENXIO && errno != ENOENT) throw_errno(path("control"));
  return control;
}

void Attempt::ask_to_stop(int control, Millis grace) {
  // This fails only if the shepherd has just ended, which the descriptor is about to show.
  [[maybe_unused]] const ssize_t sent = write(control, &grace.value, sizeof grace.value);
}

bool Attempt::launched() const { return std::filesystem::exists(path("launched")); }

std::optional<Exit> Attempt::exit() const {
  const std::optional<std::string> text = try_read_file(path("exit.json"));
  if (!text) return std::nullopt;
  return exit_from_json(parse_json(*text));
}

void Attempt::remove() const {
  std::error_code ignored;  // what is left is tried again when the server next starts
  std::filesystem::remove_all(folder_, ignored);
}

void Attempt::shepherd() const {
  if (fcntl(control_fd, F_SETFD, FD_CLOEXEC) != 0)
    throw InputError("only the server starts a shepherd");
  prctl(PR_SET_NAME, "allot-shepherd");
  const Launch launch =
      launch_from_json(parse_json(try_read_file(path("launch.json")).value_or("")));
  write_file(path("launched"), "");
  sync_path(folder_);
  sync_path(path(".."));

  ControlFifo control;
  const Exit ended = supervise(launch, Session::own, control);
  if (!ended.startup_error.empty())
    std::fprintf(stderr, "allot: %s\n", ended.startup_error.c_str());
  write_exit(ended);
}

void Attempt::write_exit(const Exit& ended) const {
  std::filesystem::create_directory(folder_);
  write_file_durably(folder_, "exit.json", dump(to_json(ended)));
}

}  // namespace allot
