#pragma once

#include <set>
#include <string>

#include "os/fd.hpp"

namespace allot {

// An IPv6 address may be in brackets, as in a URL.
std::string without_brackets(const std::string& host);
// Whether it is `localhost` or a loopback address.
bool is_loopback_host(const std::string& host);

// Listens at the first address of `host`. Port 0 takes a free one. Throws std::runtime_error.
Fd listen_on(const std::string& host, int port);

// Makes a listener's `accept` return at once. Its connections will send small writes without delay,
// and notice within two minutes or so that their peer has gone.
void tune_for_relaying(const Fd& listener);
// Begins to connect. A refusal may come now, as std::system_error, or with the first read or write.
Fd connect_to_loopback(int port, bool ipv6);
// Whether the connection was reset or has timed out.
bool is_broken(int socket);

// One that nothing uses now. If possible it is none that the kernel hands out by itself, so that it
// is still free when a process that is slow to start binds it. Zero if none was found.
int unused_port(const std::set<int>& except);
// Those below it take privilege to bind.
int first_unprivileged_port();

struct Endpoint {
  std::string host;  // in numbers; an IPv6 address is in brackets
  int port = 0;
};

// These return an empty one if the kernel does not say.
Endpoint own_endpoint(int socket);
Endpoint peer_endpoint(int socket);

}  // namespace allot
