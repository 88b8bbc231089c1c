#pragma once

#include <sys/types.h>

#include <string>

#include "os/fd.hpp"

namespace allot {

struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
};

// Listens at a path that only this user can connect to. It replaces a socket that nobody serves,
// and nothing else.
Fd listen_at(const std::string& path);
// Throws std::system_error if nobody listens there.
Fd connect_to(const std::string& path);
// Who is at the other end, according to the kernel.
Peer peer_of(int socket);

}  // namespace allot
