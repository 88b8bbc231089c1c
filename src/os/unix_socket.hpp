#pragma once

#include <sys/types.h>

#include <string>

#include "os/account.hpp"
#include "os/fd.hpp"

namespace allot {

struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
};

// Listens at a path with these permissions. It replaces a socket that nobody serves, and
// nothing else.
Fd listen_at(const std::string& path, mode_t mode);
// Throws std::system_error if nobody listens there.
Fd connect_to(const std::string& path);
// Who is at the other end, according to the kernel.
Peer peer_of(int socket);
Account account_of_peer(int socket);

}  // namespace allot
