#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/http.hpp"
#include "os/event_loop.hpp"

namespace allot {

// HTTP on the caller's own thread, through libmicrohttpd. Receiving, answering and sending are
// separate steps, so that the caller can commit before any answer leaves.
class HttpServer {
 public:
  // Returns nothing to leave a request open: it is asked again at each `answer_open`.
  using Handler = std::function<std::optional<Response>(const Request&)>;

  HttpServer(EventLoop& loop, const Fd& listener);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // Reads what has arrived, and gives each whole request to the handler.
  void answer_new(const Handler& handler);
  void answer_open(const Handler& handler);
  void send();
  // Drops the answers that were not sent, and gives every request this one.
  void fail_all(const Response& response);

  // How long the loop may sleep.
  std::optional<std::int64_t> idle_ms() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace allot
