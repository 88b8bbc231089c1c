#include "api/client.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/http.hpp"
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
                               ": a server serves only the user who started it");
    }
    throw ServerDown(fmt::format("no server at {} ({}). Start one with: allot serve", socket,
                                 error.code().message()));
  }
}

}  // namespace

Client::Client(const std::string& socket) : socket_(std::filesystem::absolute(socket)) {}

Json Client::get(const std::string& path) const { return Json::parse(get_bytes(path)); }

std::string Client::get_bytes(const std::string& path) const { return receive(send("GET", path)); }

Json Client::post(const std::string& path, const Json& body) const {
  return Json::parse(receive(send("POST", path, dump(body))));
}

void Client::get_all(const std::string& path, const char* cursor,
                     const std::function<void(const Json&)>& on_item) const {
  for (std::int64_t after = 0;;) {
    const Json page = get(fmt::format("{}after={}", path, after));
    for (const Json& item : page) on_item(item);
    if (std::ssize(page) < page_size) return;
    after = page.back().at(cursor);
  }
}

Fd Client::send(const char* method, const std::string& path, const std::string& body) const {
  if (body.size() > limits::request_bytes) {
    throw InputError(
        fmt::format("the request is above the limit of {} MiB", limits::request_bytes >> 20));
  }
  Fd connection = connect_to_server(socket_);
  // A request may hold the whole environment, so it goes to nobody who could not read that anyway.
  if (const uid_t owner = peer_of(connection.get()).uid; owner != geteuid() && owner != 0) {
    throw std::runtime_error(
        fmt::format("the server at {} serves only {}, who started it", socket_, user_name(owner)));
  }
  const std::string request = fmt::format(
      "{} {} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}", method,
      path, body.size(), body);
  // If this fails, `receive` finds the server's reason, or its absence.
  for (std::string_view left = request; !left.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(connection.get(), left.data(), left.size(), MSG_NOSIGNAL));
    if (sent < 0) break;
    left.remove_prefix(static_cast<std::size_t>(sent));
  }
  return connection;
}

std::string Client::receive(const Fd& connection) const {
  const std::string gone = "the server at " + socket_ + " stopped before it answered";
  std::string reply;
  try {
    reply = read_up_to(connection.get(), std::string::npos, socket_);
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
  if (status < 300) return body;
  const Json error = Json::parse(body);
  if (status == 503) throw ServerDown(error.at("error").get<std::string>());
  throw ApiError(
      error.at("error"), status,
      error.contains("index") ? std::optional(error["index"].get<std::size_t>()) : std::nullopt);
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
