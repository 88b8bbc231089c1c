#include "host/gpu/processes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>

#include "os/fd.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace allot {

std::optional<ProcessFacts> facts_of(pid_t pid) {
  const std::string stat = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::string status = try_read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(')');
  const std::size_t uid = status.find("\nUid:");
  if (close == std::string::npos || uid == std::string::npos) return std::nullopt;
  ProcessFacts facts{stat.substr(open + 1, close - open - 1),
                     static_cast<uid_t>(std::strtoul(&status[uid + 5], nullptr, 10))};
  constexpr unsigned exiting = 0x4;
  std::istringstream fields(stat.substr(close + 1));
  std::string skipped;
  unsigned flags = 0;
  // state, parent, group, session, TERMINAL, its group, FLAGS
  fields >> skipped >> skipped >> skipped >> skipped >> facts.terminal >> skipped >> flags;
  facts.ending = (flags & exiting) != 0;
  return facts;
}

bool has_ended(pid_t pid) {
  const std::optional<ProcessFacts> facts = facts_of(pid);
  return !facts || facts->ending;
}

std::string program_of(pid_t pid) {
  std::error_code closed;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), closed);
}

const std::string& remembered_user_name(uid_t user) {
  static thread_local std::map<uid_t, std::string> names;
  const auto [entry, added] = names.try_emplace(user);
  if (added) entry->second = user_name(user);
  return entry->second;
}

void write_to_terminal(const ProcessFacts& process, const std::string& line) {
  constexpr unsigned pseudo_terminals = 136;
  if (major(process.terminal) != pseudo_terminals) return;
  const std::string path = fmt::format("/dev/pts/{}", minor(process.terminal));
  const Fd terminal(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  // A container numbers its own terminals from 0 again.
  if (!terminal || fstat(terminal.get(), &status) != 0 || status.st_uid != process.user) return;
  const std::string text = "\r\n" + line + "\r\n";
  [[maybe_unused]] const ssize_t written = write(terminal.get(), text.data(), text.size());
}

}  // namespace allot
