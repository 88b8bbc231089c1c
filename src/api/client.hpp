#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "os/fd.hpp"
#include "spec/json.hpp"

namespace allot {

// Where the units in deploy/ have the machine's server listen.
inline constexpr const char* system_socket = "/run/allot/allot.sock";

// No server answered.
struct ServerDown : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The server answered with an error.
struct ApiError : std::runtime_error {
  ApiError(const std::string& message, int http_status, std::optional<std::size_t> job_index)
      : std::runtime_error(message), status(http_status), index(job_index) {}
  int status;
  std::optional<std::size_t> index;  // of the submitted job that is at fault
};

// A server that is reached over TCP.
struct Remote {
  std::string url;
  std::string token;
  std::string ca_file;  // empty: the system's authorities
};

// Talks to a server, one connection a request. On a Unix socket it speaks HTTP/1.0 itself, because
// libcurl takes 8 ms to load, several times the whole cost of submitting and running a job.
class Client {
 public:
  explicit Client(const std::string& socket);
  explicit Client(Remote remote) : address_(remote.url), remote_(std::move(remote)) {}

  // The socket's path, or the URL.
  const std::string& address() const { return address_; }
  std::string token() const { return remote_ ? remote_->token : ""; }
  bool is_remote() const { return remote_.has_value(); }

  Json get(const std::string& path) const;
  std::string get_bytes(const std::string& path) const;
  Json post(const std::string& path, const Json& body) const;
  // Each item of a paged list, whose items are numbered by the field `cursor`.
  // REQUIRES: `path` ends in "?" or "&".
  void get_all(const std::string& path, const char* cursor,
               const std::function<void(const Json&)>& on_item) const;

  // A request in two halves, for a caller that has other things to wait for. Not if remote.
  Fd send(const char* method, const std::string& path, const std::string& body = "") const;
  std::string receive(const Fd& connection) const;

 private:
  std::string request(const char* method, const std::string& path, const std::string& body) const;

  std::string address_;
  std::optional<Remote> remote_;
};

// Repeats a request while the server is down, for up to `seconds`, to ride out a restart.
// REQUIRES: the request does no harm if it is made twice.
Json despite_restarts(int seconds, const std::function<Json()>& request);

}  // namespace allot
