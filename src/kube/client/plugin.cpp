#include "kube/client/plugin.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "kube/base/field.hpp"
#include "os/process.hpp"
#include "os/spawning.hpp"

namespace allot::kube {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t patience_ms = 60'000;
constexpr std::size_t most_bytes = 1 << 20;

Words environment_with(const Words& added) {
  Words all = added;
  for (const std::string& entry : own_environment()) {
    const std::string name = entry.substr(0, entry.find('=')) + "=";
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(added, replaces)) all.push_back(entry);
  }
  return all;
}

// Its errors go where allot's do: a plugin may ask there for a login in a browser.
pid_t spawn(const Plugin& plugin, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  const SpawnAttributes attributes(false);

  Words command = plugin.command;
  Words environment = environment_with(plugin.env);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, attributes.get(),
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  const bool hint = error == ENOENT && !plugin.install_hint.empty();
  throw std::runtime_error(std::string("cannot be run: ") + std::strerror(error) +
                           (hint ? ". " + plugin.install_hint : ""));
}

// Nothing if it takes too long, or is too much.
std::optional<std::string> read_to_end(int fd) {
  const std::int64_t deadline = uptime_ms() + patience_ms;
  std::string text;
  std::array<char, 4096> piece{};
  while (text.size() < most_bytes && uptime_ms() < deadline) {
    pollfd waited{fd, POLLIN, 0};
    if (poll(&waited, 1, 1000) <= 0) continue;
    const ssize_t size = read(fd, piece.data(), piece.size());
    if (size <= 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  return std::nullopt;
}

std::string output_of(const Plugin& plugin) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot be run");
  const Fd reader(ends[0]);
  const pid_t pid = spawn(plugin, Fd(ends[1]).get());
  // Where SIGCHLD is ignored, the pid may be another's by the time that it would be killed.
  const std::optional<ProcessId> identity = identify(pid);
  const Fd process = identity ? open_process(*identity) : Fd();
  const std::optional<std::string> output = read_to_end(reader.get());
  pollfd exit{process.get(), POLLIN, 0};
  if (process && (!output || poll(&exit, 1, 5000) == 0)) signal_process(process.get(), SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  if (!output) throw std::runtime_error("did not finish within a minute and a MiB of output");
  if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
    throw std::runtime_error("exited with status " + std::to_string(WEXITSTATUS(status)));
  return *output;
}

Issued read_credential(const Document& credential, const std::string& api_version) {
  if (credential["kind"].text() != "ExecCredential" ||
      credential["apiVersion"].text() != api_version)
    throw std::runtime_error("printed no ExecCredential of " + api_version);
  const Field status = credential["status"];
  Proof proof{status["token"].text(), status["clientCertificateData"].text(),
              status["clientKeyData"].text()};
  if (proof.token.empty() && (proof.certificate.empty() || proof.key.empty()))
    throw std::runtime_error("gave neither a token nor a certificate with its key");
  return {std::move(proof), status["expirationTimestamp"].instant().value};
}

}  // namespace

Issued run_plugin(const Plugin& plugin) {
  try {
    return read_credential(Document(output_of(plugin)), plugin.api_version);
  } catch (const std::exception& error) {
    return {.problem = "the credential plugin " + plugin.command[0] + " " + error.what()};
  }
}

}  // namespace allot::kube
