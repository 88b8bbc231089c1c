#include "api/http_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "api/lobby.hpp"
#include "api/microhttpd.hpp"
#include "api/turns.hpp"
#include "host/machine.hpp"
#include "os/tcp_socket.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr unsigned most_connections = 20'000;
constexpr std::size_t most_in_lobby = 2000;
constexpr unsigned idle_connection_seconds = 30;
constexpr std::chrono::milliseconds time_slice{20};
constexpr const char* tls_versions = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";

// The dashboard loads nothing from elsewhere, runs no inline script, and stands in no frame.
constexpr const char* page_policy =
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors "
    "'none'";

using Fields = std::multimap<std::string, std::string>;

MHD_Result collect(void* fields, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  static_cast<Fields*>(fields)->emplace(lower(name), value ? value : "");
  return MHD_YES;
}

// The library would cut a path at %00 and turn %2e%2e into dots. No route needs decoding.
std::size_t leave_encoded(void* /*context*/, MHD_Connection* /*connection*/, char* text) {
  return std::strlen(text);
}

Response too_large() {
  return error_response(
      413, fmt::format("the request is above the limit of {} MiB", limits::request_bytes >> 20));
}

Response too_many(const Caller& caller, std::size_t limit, const char* what) {
  return error_response(
      429, fmt::format("{} is at the limit of {} {}; try again later", caller.name, limit, what));
}

Response too_much_buffered(const Caller& caller) {
  return too_many(caller, limits::user_buffered_bytes >> 20,
                  "MiB of requests and answers under way");
}

std::optional<Response> check_length(const Fields& headers) {
  if (headers.count("content-length") + headers.count("transfer-encoding") > 1) {
    return error_response(400, "the request gives its length more than once");
  }
  const auto length = headers.find("content-length");
  if (length != headers.end() &&
      std::strtoull(length->second.c_str(), nullptr, 10) > limits::request_bytes) {
    return too_large();
  }
  return std::nullopt;
}

bool is_unix(int socket) {
  int domain = 0;
  socklen_t size = sizeof domain;
  return getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX;
}

std::string url_of(const Endpoint& at, bool tls) {
  const bool anywhere = at.host == "0.0.0.0" || at.host == "[::]";
  return fmt::format("{}://{}:{}", tls ? "https" : "http", anywhere ? machine_name() : at.host,
                     at.port);
}

// `most`, or this part of the descriptors if that is less.
std::size_t within_descriptors(std::size_t most, std::size_t one_in) {
  return std::min(most, descriptor_limit() / one_in);
}

}  // namespace

class HttpServer::Daemons {
 public:
  Daemons(EventLoop& loop, Door door) : loop_(&loop), door_(std::move(door)) {}
  Daemons(const Daemons&) = delete;
  Daemons& operator=(const Daemons&) = delete;
  ~Daemons() {
    // The library cannot stop while a connection is suspended.
    for (auto& [connection, exchange] : exchanges_) {
      if (exchange.suspended) mhd_.resume_connection(connection);
    }
    for (MHD_Daemon* daemon : daemons_) mhd_.stop_daemon(daemon);
  }

  void listen(const Fd& listener, const Certificate* tls) {
    const auto text = [](MHD_OPTION option, const char* value) {
      return MHD_OptionItem{option, 0, const_cast<char*>(value)};
    };
    std::array<MHD_OptionItem, 4> for_tls{};  // zeros end the list
    if (tls) {
      for_tls = {text(MHD_OPTION_HTTPS_MEM_CERT, tls->chain().c_str()),
                 text(MHD_OPTION_HTTPS_MEM_KEY, tls->key().c_str()),
                 text(MHD_OPTION_HTTPS_PRIORITIES, tls_versions)};
    }
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0);
    // The library closes the descriptor that it is given.
    MHD_Daemon* daemon = mhd_.start_daemon(
        flags, 0, nullptr, nullptr, on_request, this, MHD_OPTION_LISTEN_SOCKET,
        fcntl(listener.get(), F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT, most_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, idle_connection_seconds, MHD_OPTION_UNESCAPE_CALLBACK,
        leave_encoded, nullptr, MHD_OPTION_NOTIFY_COMPLETED, on_completed, this,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this, MHD_OPTION_ARRAY, for_tls.data(),
        MHD_OPTION_END);
    if (daemon == nullptr) throw std::runtime_error("libmicrohttpd could not start");
    daemons_.push_back(daemon);
    if (!is_unix(listener.get())) url_ = url_of(own_endpoint(listener.get()), tls != nullptr);
    activity_.emplace_back(*loop_, mhd_.get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                           EPOLLIN, [] {});
  }

  void answer_new(const Handler& handler) {
    run();
    const auto began = Turns::Clock::now();
    for (auto now = began; now - began < time_slice;) {
      const std::optional<Turns::Ticket> next = turns_.next();
      if (!next) break;
      auto* connection = static_cast<MHD_Connection*>(*next);
      ask(connection, handler);
      const auto before = std::exchange(now, Turns::Clock::now());
      turns_.done(exchanges_.at(connection).request.caller.account.uid, now - before);
    }
  }

  void answer_open(const Handler& handler) {
    for (auto& [connection, exchange] : exchanges_) {
      if (!exchange.open || exchange.request.errand) continue;
      if (std::optional<Response> response = handler(exchange.request))
        answer(connection, std::move(*response));
    }
  }

  void send() {
    if (answered_.empty()) return;
    for (MHD_Connection* connection : std::exchange(answered_, {})) {
      Exchange& exchange = exchanges_.at(connection);
      exchange.suspended = false;
      exchange.in_hand = {};
      mhd_.resume_connection(connection);
      enter_lobby(connection, exchange.request.caller);
    }
    run();
  }

  void retract(const Response& response) {
    for (MHD_Connection* connection : std::exchange(answered_, {})) {
      const Request& request = exchanges_.at(connection).request;
      if (request.method == "GET") {
        turns_.add(request.caller.account.uid, connection);
      } else {
        answer(connection, response);
      }
    }
  }

  void fail_all(const Response& response) {
    turns_.clear();
    answered_.clear();
    for (auto& [connection, exchange] : exchanges_) {
      if (exchange.suspended) answer(connection, response);
    }
    send();
  }

  std::optional<std::int64_t> idle_ms() const {
    std::optional<std::int64_t> least = turns_.idle_ms();
    for (MHD_Daemon* daemon : daemons_) {
      MHD_UNSIGNED_LONG_LONG timeout = 0;
      if (mhd_.get_timeout(daemon, &timeout) == MHD_YES)
        least = sooner_of(least, static_cast<std::int64_t>(timeout));
    }
    return least;
  }

 private:
  // What a user has of the server.
  struct Load {
    std::size_t in_hand = 0;  // requests that are whole and have no answer yet
    std::size_t open = 0;
    std::size_t errands = 0;
    std::size_t bytes = 0;
  };

  // An amount that is part of a total for as long as this lives.
  class Counted {
   public:
    Counted() = default;
    Counted(std::size_t& total, std::size_t amount) : total_(&total), amount_(amount) {
      total += amount;
    }
    Counted(Counted&& other) noexcept { *this = std::move(other); }
    Counted& operator=(Counted&& other) noexcept {
      std::swap(total_, other.total_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Counted() {
      if (total_) *total_ -= amount_;
    }

   private:
    std::size_t* total_ = nullptr;
    std::size_t amount_ = 0;
  };

  struct Exchange {
    Request request;
    std::optional<Response> response;
    bool suspended = false;
    std::size_t received = 0;
    std::optional<EventLoop::Watch> open;
    Counted in_hand;
    Counted waits;
    Counted bytes;
  };

  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* upload,
                               std::size_t* upload_size, void** context) {
    auto& daemons = *static_cast<Daemons*>(self);
    try {
      if (std::exchange(*context, self) == nullptr) return daemons.begin(connection, method, path);
      if (*upload_size == 0) return daemons.proceed(connection);
      return daemons.receive(connection, {upload, std::exchange(*upload_size, 0)});
    } catch (const std::exception& error) {
      return daemons.queue(connection, error_response(500, error.what()));
    }
  }

  static void on_completed(void* self, MHD_Connection* connection, void** /*context*/,
                           MHD_RequestTerminationCode /*cause*/) {
    static_cast<Daemons*>(self)->exchanges_.erase(connection);
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode change) {
    auto& daemons = *static_cast<Daemons*>(self);
    const int socket = daemons.socket_of(connection);
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
      daemons.lobby_.leave(socket);
    } else {
      daemons.lobby_.enter(socket, is_unix(socket) ? std::to_string(peer_of(socket).uid)
                                                   : peer_endpoint(socket).host);
    }
  }

  void run() {
    for (MHD_Daemon* daemon : daemons_) mhd_.run(daemon);
  }

  int socket_of(MHD_Connection* connection) const {
    return mhd_.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  }

  Fields fields_of(MHD_Connection* connection, MHD_ValueKind kind) const {
    Fields fields;
    mhd_.get_connection_values(connection, kind, collect, &fields);
    return fields;
  }

  void enter_lobby(MHD_Connection* connection, const Caller& caller) {
    if (caller.runs_the_server()) {
      lobby_.leave(socket_of(connection));
    } else {
      lobby_.enter(socket_of(connection), std::to_string(caller.account.uid));
    }
  }

  Load& load_of(const Exchange& exchange) { return loads_[exchange.request.caller.account.uid]; }

  static bool exceeds(const Exchange& exchange, std::size_t amount, std::size_t limit) {
    return amount > limit && !exchange.request.caller.runs_the_server();
  }

  MHD_Result begin(MHD_Connection* connection, const char* method, const char* path) {
    Fields headers = fields_of(connection, MHD_HEADER_KIND);
    if (const auto refusal = check_length(headers)) return queue(connection, *refusal);
    const Fields query = fields_of(connection, MHD_GET_ARGUMENT_KIND);
    const int socket = socket_of(connection);
    Request request{method, path, {query.begin(), query.end()}, std::move(headers)};
    // On a TCP socket, asking for the peer's credentials succeeds, with nonsense.
    request.local = is_unix(socket);
    if (request.local) {
      request.peer = peer_of(socket);
      request.caller.account = account_of_peer(socket);
    }
    request.reply = [this, connection](Response reply) { answer(connection, std::move(reply)); };
    request.tcp_url = [this](bool open) {
      if (open && url_.empty()) listen(listen_on("127.0.0.1", 0), nullptr);
      return url_;
    };
    // A refusal waits for the end of the body: a client that is still sending might miss it.
    std::optional<Response> refusal = door_(request);
    if (!refusal) enter_lobby(connection, request.caller);
    Exchange& exchange = exchanges_[connection];
    exchange.request = std::move(request);
    exchange.response = std::move(refusal);
    return MHD_YES;
  }

  MHD_Result receive(MHD_Connection* connection, std::string_view upload) {
    Exchange& exchange = exchanges_.at(connection);
    exchange.received += upload.size();
    if (exchange.response) return exchange.received > 4 * limits::request_bytes ? MHD_NO : MHD_YES;
    Load& load = load_of(exchange);
    if (exchange.received > limits::request_bytes) {
      exchange.response = too_large();
    } else if (exceeds(exchange, load.bytes + upload.size(), limits::user_buffered_bytes)) {
      exchange.response = too_much_buffered(exchange.request.caller);
    }
    std::string& body = exchange.request.body;
    if (exchange.response) {
      std::string().swap(body);
    } else {
      body += upload;
    }
    exchange.bytes = {load.bytes, body.size()};
    return MHD_YES;
  }

  MHD_Result proceed(MHD_Connection* connection) {
    Exchange& exchange = exchanges_.at(connection);
    if (exchange.response) {
      const Response response = std::move(*exchange.response);  // the library makes its own copy
      return queue(connection, response);
    }
    const Caller& caller = exchange.request.caller;
    Load& load = load_of(exchange);
    // More than may stay open, so that a user who has that many can still cancel a job.
    if (exceeds(exchange, load.in_hand + 1, 2 * most_open_))
      return queue(connection, too_many(caller, 2 * most_open_, "requests at once"));
    exchange.in_hand = {load.in_hand, 1};
    exchange.suspended = true;
    mhd_.suspend_connection(connection);
    lobby_.leave(socket_of(connection));
    turns_.add(caller.account.uid, connection);
    return MHD_YES;
  }

  void ask(MHD_Connection* connection, const Handler& handler) {
    Exchange& exchange = exchanges_.at(connection);
    const Request& request = exchange.request;
    std::optional<Response> response;
    if (exceeds(exchange, load_of(exchange).bytes, limits::user_buffered_bytes)) {
      response = too_much_buffered(request.caller);
    } else {
      response = handler(request);
    }
    if (!response) response = leave_open(connection);
    if (response) answer(connection, std::move(*response));
  }

  // Returns a refusal if it cannot stay open.
  std::optional<Response> leave_open(MHD_Connection* connection) {
    Exchange& exchange = exchanges_.at(connection);
    const Request& request = exchange.request;
    std::size_t& count = request.errand ? load_of(exchange).errands : load_of(exchange).open;
    const std::size_t most = request.errand ? limits::user_output_readers : most_open_;
    if (exceeds(exchange, count + 1, most)) {
      return too_many(
          request.caller, most,
          request.errand ? "files or reports being read at once" : "requests that wait");
    }
    try {
      // The library does not notice a suspended connection's client leaving. A client on TCP can
      // only be seen to stop sending.
      const std::uint32_t events = request.local ? 0 : std::uint32_t{EPOLLRDHUP};
      exchange.open.emplace(*loop_, socket_of(connection), events, [this, connection] {
        answer(connection, error_response(400, "the client has closed its side"));
      });
    } catch (const std::system_error& error) {
      return error_response(503, std::string("the server is too busy: ") + error.what());
    }
    exchange.waits = {count, 1};
    return std::nullopt;
  }

  void answer(MHD_Connection* connection, Response response) {
    Exchange& exchange = exchanges_.at(connection);
    exchange.bytes = {load_of(exchange).bytes, exchange.request.body.size() + response.body.size()};
    exchange.response = std::move(response);
    exchange.waits = {};
    exchange.open.reset();
    exchange.request.errand.reset();
    answered_.push_back(connection);
  }

  MHD_Result queue(MHD_Connection* connection, const Response& response) const {
    MHD_Response* made = mhd_.create_response_from_buffer(
        response.body.size(), const_cast<char*>(response.body.data()), MHD_RESPMEM_MUST_COPY);
    mhd_.add_response_header(made, "Content-Type", response.content_type);
    mhd_.add_response_header(made, "X-Content-Type-Options", "nosniff");
    if (std::string_view(response.content_type).starts_with("text/html"))
      mhd_.add_response_header(made, "Content-Security-Policy", page_policy);
    if (response.status == 401) mhd_.add_response_header(made, "WWW-Authenticate", "Bearer");
    const MHD_Result queued = mhd_.queue_response(connection, response.status, made);
    mhd_.destroy_response(made);
    return queued;
  }

  Microhttpd mhd_;
  EventLoop* loop_;
  Door door_;
  std::string url_;  // on TCP
  // An open request takes two descriptors.
  std::size_t most_open_ = within_descriptors(limits::user_open_requests, 16);
  Lobby lobby_{within_descriptors(most_in_lobby, 4)};
  Turns turns_;
  std::vector<MHD_Daemon*> daemons_;
  std::list<EventLoop::Watch> activity_;
  std::map<uid_t, Load> loads_;
  std::map<MHD_Connection*, Exchange> exchanges_;
  std::vector<MHD_Connection*> answered_;
};

HttpServer::HttpServer(EventLoop& loop, Door door)
    : daemons_(std::make_unique<Daemons>(loop, std::move(door))) {}
HttpServer::~HttpServer() = default;
void HttpServer::listen(const Fd& listener, const Certificate* certificate) {
  daemons_->listen(listener, certificate);
}
void HttpServer::answer_new(const Handler& handler) { daemons_->answer_new(handler); }
void HttpServer::answer_open(const Handler& handler) { daemons_->answer_open(handler); }
void HttpServer::send() { daemons_->send(); }
void HttpServer::retract(const Response& response) { daemons_->retract(response); }
void HttpServer::fail_all(const Response& response) { daemons_->fail_all(response); }
std::optional<std::int64_t> HttpServer::idle_ms() const { return daemons_->idle_ms(); }

}  // namespace allot
