#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "host/caller.hpp"
#include "os/unix_socket.hpp"
#include "spec/json.hpp"

namespace allot {

struct Response {
  unsigned status = 200;
  std::string body;
  const char* content_type = "application/json";
};

// Work that answers a request in its own time, with `Request::reply`. Destroying it ends it.
struct Errand {
  Errand() = default;
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  virtual ~Errand() = default;
};

struct Request {
  std::string method;
  std::string path;  // as sent: nothing is percent-decoded
  std::map<std::string, std::string> query;
  std::multimap<std::string, std::string> headers;  // by their names in lower case
  std::string body;
  bool local = true;  // by the Unix socket; only then is there a `peer`
  Peer peer;
  Caller caller;

  // Where the server listens on TCP; empty if it does not. With `open` it then begins to, on
  // loopback.
  std::function<std::string(bool open)> tcp_url;

  mutable std::unique_ptr<Errand> errand;
  // It destroys the errand.
  std::function<void(Response)> reply;
};

Response json_response(const Json& json, unsigned status = 200);
// Throws InputError unless it is a JSON object, within the limits.
Value body_of(const Request& request);
// A parameter of the query.
std::optional<Value> value_in(const Request& request, const char* name);
// The same as a number; zero if it is absent.
std::int64_t number_in(const Request& request, const char* name);
// Empty if the request has none.
std::string bearer_token(const Request& request);
// `{"error": message}`
Response error_response(unsigned status, const std::string& message);

// A list is answered in pages of this many, or of fewer once a page has this size.
inline constexpr std::int64_t page_size = 1000;
inline constexpr std::size_t page_bytes = std::size_t{4} << 20;

}  // namespace allot
