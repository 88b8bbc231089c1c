#include "os/unix_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

namespace allot {
namespace {

// Calls `bind` or `connect`. A socket's address holds about a hundred bytes, fewer than many a
// state folder's path, so the address goes through a descriptor for the folder.
int with_address(const Fd& socket, const std::string& path, decltype(connect)* call) {
  const std::filesystem::path full = std::filesystem::absolute(path);
  const Fd folder(open(full.parent_path().c_str(), O_PATH | O_CLOEXEC), path);
  const std::string name =
      "/proc/self/fd/" + std::to_string(folder.get()) + "/" + full.filename().string();
  sockaddr_un address{AF_UNIX, {}};
  if (name.copy(address.sun_path, sizeof address.sun_path - 1) < name.size()) {
    throw std::system_error(std::make_error_code(std::errc::filename_too_long), path);
  }
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Fd new_socket() { return {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"}; }

ucred credentials_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
    throw_errno("SO_PEERCRED");
  return credentials;
}

}  // namespace

Fd listen_at(const std::string& path, mode_t mode) {
  if (std::filesystem::is_socket(path)) {
    if (with_address(new_socket(), path, connect) == 0) {
      throw std::runtime_error("another server already listens at " + path);
    }
    unlink(path.c_str());
  }
  Fd socket = new_socket();
  // Not by `chmod`, which would follow a link that someone had put in the socket's place.
  const mode_t mask = umask(~mode & 0777);
  const int bound = with_address(socket, path, bind);
  umask(mask);
  if (bound != 0 || listen(socket.get(), SOMAXCONN) != 0) throw_errno("cannot listen at " + path);
  return socket;
}

Fd connect_to(const std::string& path) {
  Fd socket = new_socket();
  if (with_address(socket, path, connect) != 0) throw_errno(path);
  return socket;
}

Peer peer_of(int socket) {
  const ucred credentials = credentials_of(socket);
  return {credentials.pid, credentials.uid};
}

Account account_of_peer(int socket) {
  const ucred credentials = credentials_of(socket);
  Account account{credentials.uid, credentials.gid};
  // With too little room it fails, and says how much it needs.
  socklen_t size = 0;
  while (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, account.groups.data(), &size) != 0) {
    if (errno != ERANGE) throw_errno("SO_PEERGROUPS");
    account.groups.resize(size / sizeof(gid_t));
  }
  return account;
}

}  // namespace allot
