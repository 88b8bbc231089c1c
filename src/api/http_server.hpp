#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/http.hpp"
#include "os/crypto.hpp"
#include "os/event_loop.hpp"

namespace allot {

// HTTP on the caller's own thread, through libmicrohttpd. Receiving, answering and sending are
// separate steps, so that the caller can commit before any answer leaves. It limits what each user
// can take of its connections, memory and time.
class HttpServer {
 public:
  // Sees a request before its body is read, and either refuses it or completes its `caller`.
  using Door = std::function<std::optional<Response>(Request&)>;
  // Returns nothing to leave a request open: unless it has an errand, it is asked again at each
  // `answer_open`.
  using Handler = std::function<std::optional<Response>(const Request&)>;

  HttpServer(EventLoop& loop, Door door);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // A Unix or a TCP socket. The certificate, if there is one, must outlive this server.
  void listen(const Fd& listener, const Certificate* certificate = nullptr);

  // Reads what has arrived, and gives whole requests to the handler for a slice of time.
  void answer_new(const Handler& handler);
  void answer_open(const Handler& handler);
  void send();
  // Takes back the answers that were not sent. A GET is asked anew, and the others get this one.
  void retract(const Response& response);
  // Drops the answers that were not sent, and gives every request this one.
  void fail_all(const Response& response);

  // How long the loop may sleep.
  std::optional<std::int64_t> idle_ms() const;

 private:
  class Daemons;
  std::unique_ptr<Daemons> daemons_;
};

}  // namespace allot
