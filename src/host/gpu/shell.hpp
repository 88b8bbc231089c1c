#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/confine/cgroup.hpp"
#include "os/account.hpp"

namespace allot {

struct ShellCommand {
  std::string script;
  std::vector<std::string> arguments;    // $1 and on
  std::vector<std::string> environment;  // all of it
  Millis patience;
  std::optional<Account> account;  // taken only by root
  Cgroup cgroup;
};

struct ShellResult {
  bool succeeded = false;
  std::string output;  // with its errors; or why it did not run, or did not end

  std::string last_line() const;
};

// Runs it and waits, from any thread of a process that may ignore SIGCHLD. It never throws.
ShellResult run_shell(const ShellCommand& command);

}  // namespace allot
