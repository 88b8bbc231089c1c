#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "os/crypto.hpp"
#include "os/fd.hpp"

// The sockets of `allot serve`.
namespace allot {

// Makes the folder of a server's socket if need be. As root that is open to all, unless it is a
// state folder or inside one.
void make_socket_folder(const std::string& socket, const std::string& state_folder);
// The first folder on the way to a socket that keeps other users out, if there is one.
std::optional<std::string> closed_folder_above(const std::string& socket);

struct TcpListener {
  Fd socket;
  std::optional<Certificate> certificate;
  std::string url;
};

// By --listen, --tls-cert and --tls-key.
std::optional<TcpListener> open_tcp_listener(const Arguments& arguments);

}  // namespace allot
