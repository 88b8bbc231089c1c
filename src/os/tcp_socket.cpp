#include "os/tcp_socket.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <stdexcept>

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

}  // namespace

Fd listen_on(const std::string& host, int port) {
  const std::string what = "cannot listen on " + host + ":" + std::to_string(port);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name = bracketed ? host.substr(1, host.size() - 2) : host;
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

Endpoint own_endpoint(int socket) { return endpoint_by(getsockname, socket); }

Endpoint peer_endpoint(int socket) { return endpoint_by(getpeername, socket); }

}  // namespace allot
