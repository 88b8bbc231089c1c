#pragma once

#include <string>

#include "os/fd.hpp"

namespace allot {

// Listens at the first address of `host`. Port 0 takes a free one. Throws std::runtime_error.
Fd listen_on(const std::string& host, int port);

struct Endpoint {
  std::string host;  // in numbers; an IPv6 address is in brackets
  int port = 0;
};

// These return an empty one if the kernel does not say.
Endpoint own_endpoint(int socket);
Endpoint peer_endpoint(int socket);

}  // namespace allot
