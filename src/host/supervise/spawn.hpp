#pragma once

#include <csignal>
#include <stdexcept>

#include "host/supervise/supervisor.hpp"
#include "os/fd.hpp"

namespace allot {

// The command could not be run. `code` is what a shell or `env` would exit with.
struct StartupError : std::runtime_error {
  StartupError(const std::string& message, int exit_code)
      : std::runtime_error(message), code(exit_code) {}
  int code;
};

// Enters the launch's folder and umask, and opens its output file, if it has one.
Fd prepare_to_spawn(const Launch& launch);

// Starts one replica, with `mask` as its signal mask. It dies if this process does.
pid_t spawn_replica(const Launch& launch, std::size_t rank, Session session, const Fd& output,
                    const sigset_t& mask);

}  // namespace allot
