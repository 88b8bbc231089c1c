#include "api/http_server.hpp"

#include <fmt/format.h>
#include <microhttpd.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "os/shared_library.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr unsigned most_connections = 10'000;
constexpr unsigned idle_connection_seconds = 30;

// Loaded on demand: with GnuTLS behind it, it would add 2 ms to every other command.
struct Library {
  SharedLibrary file{"libmicrohttpd.so.12"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define ALLOT_LOAD(f) decltype(&MHD_##f) f = file.symbol<decltype(MHD_##f)>("MHD_" #f)
  ALLOT_LOAD(start_daemon);
  ALLOT_LOAD(stop_daemon);
  ALLOT_LOAD(run);
  ALLOT_LOAD(get_timeout);
  ALLOT_LOAD(get_daemon_info);
  ALLOT_LOAD(get_connection_info);
  ALLOT_LOAD(get_connection_values);
  ALLOT_LOAD(suspend_connection);
  ALLOT_LOAD(resume_connection);
  ALLOT_LOAD(create_response_from_buffer);
  ALLOT_LOAD(add_response_header);
  ALLOT_LOAD(queue_response);
  ALLOT_LOAD(destroy_response);
#undef ALLOT_LOAD
};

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

std::optional<Response> check_headers(const Fields& headers) {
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

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(EventLoop& loop, const Fd& listener) : loop_(&loop) {
    // The library closes the descriptor that it is given.
    daemon_ = mhd_.start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr,
                                on_request, this, MHD_OPTION_LISTEN_SOCKET, dup(listener.get()),
                                MHD_OPTION_CONNECTION_LIMIT, most_connections,
                                MHD_OPTION_CONNECTION_TIMEOUT, idle_connection_seconds,
                                MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, nullptr,
                                MHD_OPTION_NOTIFY_COMPLETED, on_completed, this, MHD_OPTION_END);
    if (daemon_ == nullptr) throw std::runtime_error("libmicrohttpd could not start");
    activity_.emplace(loop, mhd_.get_daemon_info(daemon_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                      EPOLLIN, [] {});
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    // The library cannot stop while a connection is suspended.
    for (auto& [connection, exchange] : exchanges_) {
      if (exchange.suspended) mhd_.resume_connection(connection);
    }
    mhd_.stop_daemon(daemon_);
  }

  void answer_new(const Handler& handler) {
    mhd_.run(daemon_);
    for (MHD_Connection* connection : std::exchange(fresh_, {})) {
      Exchange& exchange = exchanges_.at(connection);
      if (std::optional<Response> response = handler(exchange.request)) {
        answer(connection, std::move(*response));
      } else {
        // The library does not notice a suspended connection's client leaving.
        exchange.open.emplace(*loop_, socket_of(connection), 0,
                              [this, connection] { answer(connection, {}); });
      }
    }
  }

  void answer_open(const Handler& handler) {
    for (auto& [connection, exchange] : exchanges_) {
      if (!exchange.open) continue;
      if (std::optional<Response> response = handler(exchange.request))
        answer(connection, std::move(*response));
    }
  }

  void send() {
    if (answered_.empty()) return;
    for (MHD_Connection* connection : std::exchange(answered_, {})) {
      exchanges_.at(connection).suspended = false;
      mhd_.resume_connection(connection);
    }
    mhd_.run(daemon_);
  }

  void fail_all(const Response& response) {
    fresh_.clear();
    answered_.clear();
    for (auto& [connection, exchange] : exchanges_) {
      if (exchange.suspended) answer(connection, response);
    }
    send();
  }

  std::optional<std::int64_t> idle_ms() const {
    MHD_UNSIGNED_LONG_LONG timeout = 0;
    if (fresh_.empty() && mhd_.get_timeout(daemon_, &timeout) == MHD_NO) return std::nullopt;
    return static_cast<std::int64_t>(timeout);
  }

 private:
  struct Exchange {
    Request request;
    std::optional<Response> response;
    bool suspended = false;
    std::optional<EventLoop::Watch> open;
  };

  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* upload,
                               std::size_t* upload_size, void** context) {
    auto& daemon = *static_cast<Daemon*>(self);
    if (*context != nullptr)
      return daemon.proceed(connection, {upload, std::exchange(*upload_size, 0)});
    *context = self;
    return daemon.begin(connection, method, path);
  }

  static void on_completed(void* self, MHD_Connection* connection, void** /*context*/,
                           MHD_RequestTerminationCode /*cause*/) {
    static_cast<Daemon*>(self)->exchanges_.erase(connection);
  }

  int socket_of(MHD_Connection* connection) const {
    return mhd_.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  }

  Fields fields_of(MHD_Connection* connection, MHD_ValueKind kind) const {
    Fields fields;
    mhd_.get_connection_values(connection, kind, collect, &fields);
    return fields;
  }

  MHD_Result begin(MHD_Connection* connection, const char* method, const char* path) {
    if (auto refusal = check_headers(fields_of(connection, MHD_HEADER_KIND)))
      return queue(connection, *refusal);
    const Fields query = fields_of(connection, MHD_GET_ARGUMENT_KIND);
    exchanges_[connection].request = {
        method, path, {query.begin(), query.end()}, "", peer_of(socket_of(connection))};
    return MHD_YES;
  }

  MHD_Result proceed(MHD_Connection* connection, std::string_view upload) {
    Exchange& exchange = exchanges_[connection];
    if (!upload.empty()) {
      if (exchange.request.body.size() + upload.size() > limits::request_bytes)
        exchange.response = too_large();
      if (!exchange.response) exchange.request.body += upload;
      return MHD_YES;
    }
    if (exchange.response) return queue(connection, *exchange.response);
    exchange.suspended = true;
    mhd_.suspend_connection(connection);
    fresh_.push_back(connection);
    return MHD_YES;
  }

  void answer(MHD_Connection* connection, Response response) {
    Exchange& exchange = exchanges_.at(connection);
    exchange.response = std::move(response);
    exchange.open.reset();
    answered_.push_back(connection);
  }

  MHD_Result queue(MHD_Connection* connection, Response& response) const {
    MHD_Response* made = mhd_.create_response_from_buffer(
        response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY);
    mhd_.add_response_header(made, "Content-Type", response.content_type);
    const MHD_Result queued = mhd_.queue_response(connection, response.status, made);
    mhd_.destroy_response(made);
    return queued;
  }

  Library mhd_;
  EventLoop* loop_;
  MHD_Daemon* daemon_ = nullptr;
  std::optional<EventLoop::Watch> activity_;
  std::map<MHD_Connection*, Exchange> exchanges_;
  std::vector<MHD_Connection*> fresh_;
  std::vector<MHD_Connection*> answered_;
};

HttpServer::HttpServer(EventLoop& loop, const Fd& listener)
    : daemon_(std::make_unique<Daemon>(loop, listener)) {}
HttpServer::~HttpServer() = default;
void HttpServer::answer_new(const Handler& handler) { daemon_->answer_new(handler); }
void HttpServer::answer_open(const Handler& handler) { daemon_->answer_open(handler); }
void HttpServer::send() { daemon_->send(); }
void HttpServer::fail_all(const Response& response) { daemon_->fail_all(response); }
std::optional<std::int64_t> HttpServer::idle_ms() const { return daemon_->idle_ms(); }

}  // namespace allot
