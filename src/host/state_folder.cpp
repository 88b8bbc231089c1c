#include "host/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "host/supervise/format.hpp"
#include "journal/format.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/users.hpp"

namespace allot {
namespace {

void refuse_newer_attempts(const std::string& folder) {
  for (const std::filesystem::path& attempt : entries_of(folder)) {
    const std::string format = try_read_file(attempt / attempt_format_file).value_or("");
    refuse_newer(attempt, std::strtoll(format.c_str(), nullptr, 10), attempt_format);
  }
}

}  // namespace

std::string default_state_folder() {
  if (const std::string state = variable("XDG_STATE_HOME"); state.starts_with('/'))
    return state + "/allot";
  std::string home = variable("HOME");
  if (home.empty()) home = find_user(getuid()).value_or(User{}).home;
  return home + "/.local/state/allot";
}

StateFolder::StateFolder(const std::string& path) : path_(std::filesystem::absolute(path)) {
  refuse_newer_journal(journal());
  refuse_newer_attempts(attempts());
  make_private_folder(path_);
  lock_ = Fd(open((path_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), path_ + "/lock");
  // A child that a killed server was starting has the lock too, until its `exec`.
  constexpr int most_tries = 100;
  for (int tries = 1; flock(lock_.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (tries == most_tries)
      throw std::runtime_error("another server already uses the state folder " + path_);
    usleep(20'000);
  }
  make_private_folder(path_ + "/logs");
  make_private_folder(attempts());
}

Attempt StateFolder::attempt(JobId job, int number) const {
  return Attempt(attempts() + "/" + std::to_string(job) +
                 (number > 1 ? "." + std::to_string(number) : ""));
}

void StateFolder::remove_attempts_except(const std::set<std::string>& folders) const {
  for (const auto& entry : std::filesystem::directory_iterator(attempts())) {
    const JobId job = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    const bool ours = job > 0 || entry.path().filename().string().starts_with(notify_prefix);
    if (ours && !folders.contains(entry.path())) Attempt(entry.path()).remove();
  }
}

}  // namespace allot
