#include "host/supervise/attempt.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "host/supervise/format.hpp"
#include "os/files.hpp"
#include "os/spawning.hpp"

namespace allot {
namespace {

constexpr int control_fd = Attempt::control_fd;
constexpr std::size_t report_bytes = 4096;

// The shepherd gets a session of its own, no environment, and no descriptor but these.
void spawn_shepherd(std::string folder, const Fd& control, const Fd& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, control.get(), control_fd);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, control_fd + 1);

  const SpawnAttributes attributes(true);

  std::string program = "allot";
  std::string command = "shepherd";
  const std::array<char*, 4> arguments{program.data(), command.data(), folder.data(), nullptr};
  // /proc/self/exe is still this version of the program after an upgrade has replaced the file.
  const int error = posix_spawn(nullptr, "/proc/self/exe", &actions, attributes.get(),
                                arguments.data(), &arguments.back());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start a shepherd");
}

}  // namespace

void Attempt::create() const {
  remove();
  make_private_folder(folder_);
  write_file(path(attempt_format_file), std::to_string(attempt_format));
  write_file(path("exit.json"), std::string(report_bytes, ' '));
}

// The owner can change what the file holds, but not what its name leads to.
void Attempt::open_to(uid_t owner) const {
  create();
  if (owner == geteuid()) return;
  if (chown(path("exit.json").c_str(), owner, static_cast<gid_t>(-1)) != 0) throw_errno(folder_);
  for (const char* folder : {".", "..", "../.."}) let_others_through(path(folder));
}

void Attempt::start(const Launch& launch, const std::string& log) const {
  create();
  if (next_stage(launch.stages, std::nullopt) != RunStage::running) {
    write_file(path("stage"), "0");
    if (mkfifo(path("news").c_str(), 0600) != 0) throw_errno(path("news"));
  }
  write_file(path("launch.json"), dump(to_json(launch)));
  if (mkfifo(path("control").c_str(), 0600) != 0) throw_errno(path("control"));
  // Open for writing too, so that it does not read as closed while no server is connected.
  const Fd control(open(path("control").c_str(), O_RDWR | O_CLOEXEC), path("control"));
  const Fd output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), log);
  // Only the server can reach it, and it counts against its owner's limit.
  if (fchown(output.get(), launch.account.uid, static_cast<gid_t>(-1)) != 0) throw_errno(log);
  spawn_shepherd(folder_, control, output);
}

Fd Attempt::connect() const {
  Fd control(open(path("control").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!control && errno != ENXIO && errno != ENOENT) throw_errno(path("control"));
  return control;
}

void Attempt::give(int control, Instruction order) {
  const std::int64_t word =
      order.kind == Instruction::Kind::stop ? order.time.value : ~order.time.value;
  // This fails only if the shepherd has just ended, which the descriptor is about to show.
  [[maybe_unused]] const ssize_t sent = write(control, &word, sizeof word);
}

bool Attempt::launched() const { return std::filesystem::exists(path("launched")); }

std::optional<Exit> Attempt::exit() const {
  const Fd file(open(path("exit.json").c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return exit_from_json(parse_json(read_up_to(file.get(), 4 * report_bytes, folder_)));
  } catch (const InputError&) {
    return std::nullopt;  // it is still blank, or its owner has spoiled it
  }
}

// Open for writing too, so that it never reads as closed.
Fd Attempt::listen() const {
  return Fd(open(path("news").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

std::optional<RunStage> Attempt::stage() const {
  const std::string digit = try_read_file(path("stage")).value_or("");
  if (digit.size() != 1 || digit < "0" || digit > "3") return std::nullopt;
  return static_cast<RunStage>(digit[0] - '0');
}

// One byte, written in place, needs no room and is never seen half-way.
void Attempt::write_stage(RunStage stage) const {
  const char digit = static_cast<char>('0' + static_cast<int>(stage));
  for (const char* name : {"stage", "news"}) {
    const Fd file(open(path(name).c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    [[maybe_unused]] const ssize_t written = write(file.get(), &digit, 1);
  }
}

void Attempt::remove() const {
  std::error_code ignored;  // what is left is tried again when the server next starts
  std::filesystem::remove_all(folder_, ignored);
}

void Attempt::write_exit(const Exit& ended) const {
  const std::string name = path("exit.json");
  // An older server makes neither the folder nor the file for an `allot run`.
  std::filesystem::create_directory(folder_);
  const Fd file(open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), name);
  write_all(file.get(), dump(to_json(ended)), name);
  if (fdatasync(file.get()) != 0) throw_errno(name);
}

}  // namespace allot
