#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "host/confine/cgroup.hpp"
#include "os/account.hpp"

// NVIDIA's Multi-Process Service, used for its cap on memory. Each share has a daemon of its own,
// which runs as the job's user in the job's cgroup. A common one would serve one user at a time, or
// else let one job's fault kill the others.

namespace allot {

struct MpsDaemon {
  std::string folder;
  Account account;
  Cgroup cgroup;
  std::string tag_variable;  // the job's, so that the daemon counts as one of its processes
};

// What an MPS server may take of the GPU's memory for itself.
inline constexpr Mib mps_server_memory{128};

// The path of nvidia-cuda-mps-control; empty if it is not on PATH.
std::string find_mps_program();
// The same for one replica of one attempt, under every server.
std::string mps_folder_for(const std::string& tag, std::size_t rank);

// These block for some seconds at most. Starting returns the clients' variables, or throws
// std::runtime_error. Stopping removes the folder, and does nothing if there is none.
std::vector<std::string> start_mps(const MpsDaemon& daemon, const std::string& program,
                                   const std::string& gpu_uuid, Mib cap);
void stop_mps(const std::string& folder);

// Lets these processes be killed without harm to the other clients of the MPS daemon in `folder`.
// They can make no more CUDA calls, so it comes after their time to save their work.
// It blocks for a few seconds at most, and never throws.
void detach_mps_clients(const std::string& folder, const std::vector<pid_t>& processes);

}  // namespace allot
