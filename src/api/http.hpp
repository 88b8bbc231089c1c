#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "os/unix_socket.hpp"

namespace allot {

struct Request {
  std::string method;
  std::string path;  // as sent: nothing is percent-decoded
  std::map<std::string, std::string> query;
  std::string body;
  Peer peer;
};

struct Response {
  unsigned status = 200;
  std::string body;
  const char* content_type = "application/json";
};

// `{"error": message}`
Response error_response(unsigned status, const std::string& message);

// A list is answered in pages of this many.
inline constexpr std::int64_t page_size = 1000;

}  // namespace allot
