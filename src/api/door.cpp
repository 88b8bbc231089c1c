#include "api/door.hpp"

#include <unistd.h>

#include "api/built_in.hpp"
#include "host/host.hpp"
#include "os/tcp_socket.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// Empty if it is absent, or given twice.
std::string header(const Request& request, const char* name) {
  if (request.headers.count(name) != 1) return "";
  return std::string(trim(request.headers.find(name)->second));
}

std::string without_port(const std::string& host) {
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

// A page in a browser can reach this port: as itself, or under its own name pointed at this
// address.
std::optional<Response> keep_pages_out(const Request& request, const Certificate* certificate) {
  const std::string host = lower(header(request, "host"));
  const std::string name = without_port(host);
  if (!is_loopback_host(name) && (certificate == nullptr || !certificate->names(name))) {
    return error_response(403, "the Host " + in_quotes(host) + " is not a name of this server");
  }
  const std::string own = (certificate ? "https://" : "http://") + host;
  if (request.headers.contains("origin") && lower(header(request, "origin")) != own)
    return error_response(403, "a request from another Origin is not allowed");
  return std::nullopt;
}

std::optional<Response> identify_bearer(Host& host, Request& request) {
  const std::string token = bearer_token(request);
  if (token.empty()) {
    return error_response(401,
                          "a token is needed; make one on the server with: allot token create");
  }
  try {
    request.caller = host.tokens().bearer_of(token);
  } catch (const Forbidden& error) {
    return error_response(401, error.what());
  }
  return std::nullopt;
}

bool is_json(const Request& request) {
  const std::string type = lower(header(request, "content-type"));
  return trim(type.substr(0, type.find(';'))) == "application/json";
}

}  // namespace

std::optional<Response> identify_caller(Host& host, const Certificate* certificate,
                                        Request& request) {
  if (request.local) {
    if (auto file = built_in_file(request)) return file;
    request.caller.name = user_name(request.caller.account.uid);
  } else {
    if (auto refusal = keep_pages_out(request, certificate)) return refusal;
    if (auto file = built_in_file(request)) return file;
    if (auto refusal = identify_bearer(host, request)) return refusal;
    if (request.method != "GET" && !is_json(request))
      return error_response(415, "a change needs the header Content-Type: application/json");
  }
  if (geteuid() == 0 || request.caller.runs_the_server()) return std::nullopt;
  return error_response(403, "this server serves only " + host.site().user + ", who started it");
}

}  // namespace allot
