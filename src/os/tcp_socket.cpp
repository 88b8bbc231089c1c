#include "os/tcp_socket.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <strings.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <random>
#include <sstream>
#include <stdexcept>

#include "os/crypto.hpp"
#include "os/files.hpp"

namespace allot {
namespace {

Endpoint endpoint_by(decltype(getsockname)* ask, int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  const std::string numbers = host.data();
  return {storage.ss_family == AF_INET6 ? "[" + numbers + "]" : numbers, std::stoi(port.data())};
}

void set_tcp_option(const Fd& socket, int option, int value) {
  setsockopt(socket.get(), IPPROTO_TCP, option, &value, sizeof value);
}

// Calls `bind` or `connect` with a loopback address.
int at_loopback(decltype(connect)* call, const Fd& socket, int port, bool ipv6) {
  const in_port_t number = htons(static_cast<in_port_t>(port));
  const sockaddr_in four{AF_INET, number, {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 six{AF_INET6, number, 0, in6addr_loopback};
  return ipv6 ? call(socket.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six)
              : call(socket.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four);
}

std::istringstream network_setting(const std::string& name, const char* otherwise) {
  return std::istringstream(try_read_file("/proc/sys/net/ipv4/" + name).value_or(otherwise));
}

}  // namespace

std::string without_brackets(const std::string& host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool is_loopback_host(const std::string& host) {
  const std::string name = without_brackets(host);
  if (in_addr v4{}; inet_pton(AF_INET, name.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (in6_addr v6{}; inet_pton(AF_INET6, name.c_str(), &v6) == 1)
    return std::ranges::equal(v6.s6_addr, in6addr_loopback.s6_addr);
  return strcasecmp(name.c_str(), "localhost") == 0;
}

Fd listen_on(const std::string& host, int port) {
  const std::string what = "cannot listen on " + host + ":" + std::to_string(port);
  const std::string name = without_brackets(host);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found);
      error != 0) {
    throw std::runtime_error(what + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), what);
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // Connections inherit this, so a wait whose client's machine has gone does not stay for ever.
  setsockopt(listener.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno(what);
  }
  return listener;
}

void tune_for_relaying(const Fd& listener) {
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  set_tcp_option(listener, TCP_NODELAY, 1);
  set_tcp_option(listener, TCP_KEEPIDLE, 30);
  set_tcp_option(listener, TCP_KEEPINTVL, 10);
}

Fd connect_to_loopback(int port, bool ipv6) {
  Fd connection(socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                "socket");
  set_tcp_option(connection, TCP_NODELAY, 1);
  if (at_loopback(connect, connection, port, ipv6) != 0 && errno != EINPROGRESS)
    throw_errno("connect");
  return connection;
}

bool is_broken(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0;
}

int unused_port(const std::set<int>& except) {
  constexpr int picky_tries = 200;
  std::minstd_rand random(std::stoul(random_hex(4), nullptr, 16));
  int low = 0;
  int high = 0;
  network_setting("ip_local_port_range", "32768 60999") >> low >> high;
  for (int tries = 0; tries < 2 * picky_tries; ++tries) {
    const int port = std::uniform_int_distribution(20'000, 65'535)(random);
    if (except.contains(port) || (tries < picky_tries && port >= low && port <= high)) continue;
    const Fd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (at_loopback(bind, trial, port, false) == 0) return port;
  }
  return 0;
}

int first_unprivileged_port() {
  int port = 0;
  network_setting("ip_unprivileged_port_start", "1024") >> port;
  return port;
}

Endpoint own_endpoint(int socket) { return endpoint_by(getsockname, socket); }

Endpoint peer_endpoint(int socket) { return endpoint_by(getpeername, socket); }

}  // namespace allot
