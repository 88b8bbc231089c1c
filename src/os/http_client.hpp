#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace allot {

struct HttpCall {
  std::string method = "GET";
  std::string url;  // http:// or https://
  std::vector<std::string> headers;
  std::string body;
  std::int64_t timeout_ms = 0;  // zero: none
  bool verify_certificate = true;
  std::string ca_file;                // empty: the system's authorities
  std::size_t most_bytes = 64 << 20;  // the reply's body is cut off there
  bool direct = false;                // through no proxy
};

struct HttpReply {
  int status = 0;
  std::string body;
};

// The other end could not be reached, or left before it had answered.
struct NoAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One request through libcurl, which is loaded at the first. It follows no redirect and uses no
// proxy for loopback. Throws NoAnswer, or std::runtime_error for what trying again would not cure.
HttpReply http_request(const HttpCall& call);

// Makes the calls in order, `at_once` at a time, and begins no more once `go_on` is false. A reply
// counts only if its `error` is empty. Throws if libcurl is absent, or older than 7.66.
using OnReply = std::function<void(std::size_t call, const HttpReply&, const std::string& error)>;
void http_requests(const std::vector<HttpCall>& calls, std::size_t at_once,
                   const std::function<bool()>& go_on, const OnReply& on_reply);

// Whether the URL's host is `localhost` or a loopback address. Throws if it is not a URL.
bool is_loopback_url(const std::string& url);

}  // namespace allot
