#include "api/client.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/http.hpp"
#include "os/http_client.hpp"
#include "os/process.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

Fd connect_to_server(const std::string& socket) {
  try {
    return connect_to(socket);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::permission_denied) {
      throw std::runtime_error("no permission to use " + socket +
                               ": a server serves only the user who started it, unless that is "
                               "root and others may enter the socket's folder");
    }
    const bool is_systems =
        socket.starts_with(std::filesystem::path(system_socket).remove_filename().native());
    throw ServerDown(fmt::format(
        "no server at {} ({}). {}", socket, error.code().message(),
        is_systems ? "See why with: systemctl status allot" : "Start one with: allot serve"));
  }
}

void check_size(const std::string& body) {
  if (body.size() <= limits::request_bytes) return;
  throw InputError(
      fmt::format("the request is above the limit of {} MiB", limits::request_bytes >> 20));
}

HttpReply ask_remote(const Remote& remote, const char* method, const std::string& path,
                     const std::string& body) {
  try {
    return http_request({.method = method,
                         .url = remote.url + path,
                         .headers = {"Authorization: Bearer " + remote.token,
                                     "Content-Type: application/json", "Expect:"},
                         .body = body,
                         .ca_file = remote.ca_file});
  } catch (const NoAnswer& error) {
    throw ServerDown(fmt::format("no answer from {} ({})", remote.url, error.what()));
  } catch (const std::runtime_error& error) {
    const bool of_trust = lower(error.what()).find("certificate problem") != std::string::npos;
    throw std::runtime_error(
        fmt::format("cannot reach {}: {}{}", remote.url, error.what(),
                    of_trust ? "; ALLOT_CA_FILE can name the certificate to trust" : ""));
  }
}

std::string body_or_throw(HttpReply reply, const std::string& server) {
  if (reply.status < 300) return std::move(reply.body);
  // Something else may have answered, such as a proxy.
  const Json error = Json::parse(reply.body, nullptr, false);
  const bool ours = error.is_object() && error.contains("error") && error["error"].is_string();
  const std::string message =
      ours ? error["error"].get<std::string>()
           : fmt::format("{} answered with status {}, and not as allot does", server, reply.status);
  if (reply.status == 502 || reply.status == 503) throw ServerDown(message);
  throw ApiError(message, reply.status,
                 ours && error.contains("index") ? std::optional(error["index"].get<std::size_t>())
                                                 : std::nullopt);
}

}  // namespace

Client::Client(const std::string& socket) : address_(std::filesystem::absolute(socket)) {}

Json Client::get(const std::string& path) const { return Json::parse(get_bytes(path)); }

std::string Client::get_bytes(const std::string& path) const {
  try {
    return request("GET", path, "");
  } catch (const ApiError& error) {
    // Too many requests at once: whoever outlasts a restart can outlast that.
    if (error.status == 429) throw ServerDown(error.what());
    throw;
  }
}

Json Client::post(const std::string& path, const Json& body) const {
  return Json::parse(request("POST", path, dump(body)));
}

void Client::get_all(const std::string& path, const char* cursor,
                     const std::function<void(const Json&)>& on_item) const {
  for (std::int64_t after = 0;;) {
    const std::string text = get_bytes(fmt::format("{}after={}", path, after));
    const Json page = Json::parse(text);
    for (const Json& item : page) on_item(item);
    if (std::ssize(page) < page_size && text.size() < page_bytes) return;
    after = page.back().at(cursor);
  }
}

std::string Client::request(const char* method, const std::string& path,
                            const std::string& body) const {
  if (!remote_) return receive(send(method, path, body));
  check_size(body);
  // A Kubernetes Service may lead to a standby, and each new connection is another draw.
  constexpr int most_draws = 20;
  HttpReply reply = ask_remote(*remote_, method, path, body);
  for (int draws = 1; draws < most_draws && reply.status == 503 &&
                      reply.body.find("standing by") != std::string::npos;
       ++draws)
    reply = ask_remote(*remote_, method, path, body);
  return body_or_throw(std::move(reply), address_);
}

Fd Client::send(const char* method, const std::string& path, const std::string& body) const {
  if (remote_) throw std::runtime_error("that works only on the server's own machine");
  check_size(body);
  Fd connection = connect_to_server(address_);
  // A request may hold the whole environment, so it goes to nobody who could not read that anyway.
  if (const uid_t owner = peer_of(connection.get()).uid; owner != geteuid() && owner != 0) {
    throw std::runtime_error(
        fmt::format("the server at {} serves only {}, who started it", address_, user_name(owner)));
  }
  const std::string text = fmt::format(
      "{} {} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}", method,
      path, body.size(), body);
  // If this fails, `receive` finds the server's reason, or its absence.
  for (std::string_view left = text; !left.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(connection.get(), left.data(), left.size(), MSG_NOSIGNAL));
    if (sent < 0) break;
    left.remove_prefix(static_cast<std::size_t>(sent));
  }
  return connection;
}

std::string Client::receive(const Fd& connection) const {
  const std::string gone = "the server at " + address_ + " stopped before it answered";
  std::string reply;
  try {
    reply = read_up_to(connection.get(), std::string::npos, address_);
  } catch (const std::system_error&) {
    throw ServerDown(gone);
  }
  const std::size_t head_size = reply.find("\r\n\r\n");
  if (head_size == std::string::npos) throw ServerDown(gone);
  const std::string head = lower(reply.substr(0, head_size));
  std::string body = reply.substr(head_size + 4);
  if ((head + "\r").find(fmt::format("\ncontent-length: {}\r", body.size())) == std::string::npos)
    throw ServerDown(gone);

  const auto status = static_cast<int>(std::strtol(head.c_str() + head.find(' ') + 1, nullptr, 10));
  return body_or_throw({status, std::move(body)}, address_);
}

Json despite_restarts(int seconds, const std::function<Json()>& request) {
  constexpr int pause_ms = 100;
  for (int down_ms = 0;; down_ms += pause_ms) {
    const std::int64_t asked = uptime_ms();
    try {
      return request();
    } catch (const ServerDown&) {
      if (uptime_ms() - asked > pause_ms) down_ms = 0;  // it was up for a while in between
      if (down_ms >= seconds * 1000) throw;
    }
    usleep(pause_ms * 1000);
  }
}

}  // namespace allot
