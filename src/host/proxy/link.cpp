#include "host/proxy/link.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "os/tcp_socket.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t window_bytes = 1 << 16;
constexpr std::size_t longest_repeatable = std::size_t{16} << 20;
constexpr std::size_t most_on_tab = std::size_t{256} << 20;
constexpr int steps_per_pump = 16;
constexpr int most_deaths = 2;  // or one request could kill replicas for ever

constexpr Millis clients_turn{100};  // to speak first
constexpr Millis short_wait{2000};
constexpr Millis long_wait{3'600'000};

// Valid until the next call. `error` is zero at the end of the stream.
std::string_view receive(int socket, int& error) {
  static thread_local std::array<char, window_bytes> buffer;
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  error = size < 0 ? errno : 0;
  return {buffer.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
}

// `error` is zero if the socket is merely full.
std::size_t transmit(int socket, std::string_view bytes, int& error) {
  const ssize_t size = send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  error = size < 0 && errno != EAGAIN ? errno : 0;
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

}  // namespace

void Link::Side::shut_down() {
  if (watch && !std::exchange(shut, true)) shutdown(watch->fd(), SHUT_WR);
}

Link::Link(EventLoop& loop, const Fd& client, const ServiceTerms& terms, Tab& tab, Time now,
           std::function<void()> on_ready)
    : loop_(&loop),
      terms_(&terms),
      tab_(&tab),
      on_ready_(std::move(on_ready)),
      now_(now),
      since_(now),
      moved_at_(now) {
  watch(client_, client);
  ++tab.links;
}

Link::~Link() {
  count_as_busy(false);
  --tab_->links;
  tab_->bytes -= on_tab_;
}

void Link::watch(Side& side, const Fd& socket) {
  side.readable = side.ended = side.shut = false;
  side.watch.emplace(*loop_, socket.get(), EPOLLIN | EPOLLOUT | EPOLLET,
                     [&side, on_ready = on_ready_] {
                       side.readable = true;
                       on_ready();
                     });
}

Time Link::due() const {
  switch (phase_) {
    case Phase::idle:
      return spoken_ || greeted_ ? end_of_time : since_ + clients_turn;
    case Phase::held:
      return since_ + terms_->longest_hold;
    case Phase::passing:
      break;
    default:
      return moved_at_ + (reply_bytes_.empty() ? short_wait : long_wait);
  }
  if (!spoken_) return moved_at_ + short_wait;
  const bool at_work = !tunnels() && request_.done() && reply_bytes_.empty();
  if (at_work || !busy_ || !terms_->sleep_after) return end_of_time;
  const bool lull = tunnels() && replica_spoke_last_ && reply_bytes_.empty();
  return moved_at_ + (lull ? terms_->longest_lull : std::max(terms_->longest_lull, long_wait));
}

void Link::expire() {
  switch (phase_) {
    case Phase::idle:
      phase_ = Phase::held;  // in its protocol the server may speak first
      break;
    case Phase::held:
      refuse("no replica was free within " + format_duration(terms_->longest_hold));
      break;
    case Phase::passing:
      count_as_busy(false);
      if (!spoken_) phase_ = Phase::idle;
      break;
    case Phase::doubting:
      refuse("the replica closed the connection without an answer", "502 Bad Gateway");
      break;
    default:
      phase_ = Phase::closed;
  }
}

bool Link::pump(Time now) {
  now_ = now;
  if (phase_ == Phase::doubting && !backend_->open) {
    ++deaths_;
    since_ = now_;
    hold_again();
  }
  for (int steps = 0; steps < steps_per_pump; ++steps) {
    if (phase_ == Phase::closed) return false;
    if (step()) continue;
    if (now_ < due()) return false;
    expire();
  }
  return true;
}

bool Link::step() {
  bool moved = read_client();
  frame_request();
  moved |= write_replica();
  moved |= read_replica();
  moved |= write_client();
  trim_request();
  return conclude() || moved;
}

bool Link::read_client() {
  if (!client_.watch || !client_.readable) return false;
  if (client_.ended || request_bytes_.size() - sent_ >= window_bytes) {
    if (phase_ == Phase::held && is_broken(client_.watch->fd())) phase_ = Phase::closed;
    return false;
  }
  int error = 0;
  const std::string_view bytes = receive(client_.watch->fd(), error);
  client_.readable = error != EAGAIN;
  if (error == EAGAIN) return false;
  client_.ended = bytes.empty();
  // One that only looked whether the port is open wakes nothing.
  if (error != 0 || (client_.ended && !spoken_)) phase_ = Phase::closed;
  if (bytes.empty() || phase_ == Phase::closing) return true;
  request_bytes_ += bytes;
  spoken_ = true;
  replica_spoke_last_ = false;
  if (phase_ == Phase::passing) count_as_busy(true);
  return true;
}

void Link::frame_request() {
  if (phase_ == Phase::idle) {
    // Some clients follow a body with an empty line.
    if (answered_) request_bytes_.erase(0, request_bytes_.find_first_not_of("\r\n"));
    if (request_bytes_.empty()) return;
    phase_ = Phase::held;
    since_ = now_;
    answered_ = false;
  }
  if (tunnels()) request_.give_up();
  framed_ += request_.take(std::string_view(request_bytes_).substr(framed_));
}

bool Link::write_replica() {
  if (phase_ != Phase::passing || !replica_.watch) return false;
  if (sent_ == framed_) {
    if (client_.ended && sent_ == request_bytes_.size()) replica_.shut_down();
    return false;
  }
  int error = 0;
  const std::string_view bytes = std::string_view(request_bytes_).substr(sent_, framed_ - sent_);
  // What it no longer takes is dropped, since its answer may still be on the way.
  const std::size_t size =
      replica_.shut ? bytes.size() : transmit(replica_.watch->fd(), bytes, error);
  sent_ += size;
  if (size > 0) moved_at_ = now_;
  if (error != 0) replica_.shut = replica_.readable = true;
  if (error == ECONNREFUSED) on_replica_ended(error);
  return size > 0 || error != 0;
}

bool Link::read_replica() {
  if (!replica_.watch || !replica_.readable || replica_.ended || !reply_bytes_.empty())
    return false;
  int error = 0;
  const std::string_view bytes = receive(replica_.watch->fd(), error);
  replica_.readable = error != EAGAIN;
  if (error == EAGAIN || phase_ == Phase::closed) return false;
  if (phase_ != Phase::passing && (spoken_ || bytes.empty())) {
    drop_replica();  // it has tired of a connection that was kept alive
  } else if (bytes.empty()) {
    on_replica_ended(error);
  } else {
    take_reply(bytes);
  }
  return true;
}

void Link::take_reply(std::string_view bytes) {
  if (!spoken_ || request_.opaque() || reply_.take(bytes, &request_) < bytes.size())
    reply_.give_up();
  phase_ = Phase::passing;
  spoken_ = answered_ = replica_spoke_last_ = true;
  repeatable_ = false;
  backend_->refusals = 0;
  moved_at_ = now_;
  count_as_busy(true);
  reply_bytes_ = bytes;
}

bool Link::write_client() {
  if (!client_.watch || reply_bytes_.empty()) return false;
  int error = 0;
  const std::size_t size = transmit(client_.watch->fd(), reply_bytes_, error);
  reply_bytes_.erase(0, size);
  if (size > 0) moved_at_ = now_;
  if (error != 0) phase_ = Phase::closed;
  return size > 0;
}

void Link::trim_request() {
  if (sent_ > longest_repeatable || (sent_ > window_bytes && tab_->bytes > most_on_tab))
    repeatable_ = false;
  if (!repeatable_) {
    request_bytes_.erase(0, sent_);
    framed_ -= std::exchange(sent_, 0);
    if (request_bytes_.capacity() > 4 * window_bytes) request_bytes_.shrink_to_fit();
  }
  tab_->bytes += request_bytes_.size() - std::exchange(on_tab_, request_bytes_.size());
}

// Returns whether it has gone on to another phase.
bool Link::conclude() {
  const Phase before = phase_;
  const bool flushed = reply_bytes_.empty();
  if (phase_ == Phase::passing && request_.done() && reply_.done() && sent_ == framed_) {
    end_exchange();
  } else if (phase_ == Phase::passing && replica_.ended && flushed) {
    client_.shut_down();
    if (replica_.shut) refuse("");
  } else if (phase_ == Phase::idle && client_.ended) {
    refuse("");
  } else if (phase_ == Phase::closing && flushed) {
    // To close while the client still sends would reset the connection, and lose it the reply.
    client_.shut_down();
    if (client_.ended) phase_ = Phase::closed;
  }
  return phase_ != before;
}

void Link::end_exchange() {
  const bool last = request_.closes() || reply_.closes();
  count_as_busy(false);
  // A replica that takes one request at a time may also take only one connection.
  if (terms_->concurrency > 0 || replica_.shut) drop_replica();
  request_ = reply_ = {};
  repeatable_ = true;
  deaths_ = 0;
  phase_ = Phase::idle;
  if (last) refuse("");
}

void Link::assign(const std::shared_ptr<Backend>& backend, Time now) {
  now_ = moved_at_ = now;
  reused_ = replica_.watch && backend == backend_;
  backend_ = backend;
  phase_ = Phase::passing;
  greeted_ = true;
  count_as_busy(true);
  if (reused_) return;
  try {
    on_ipv6_ = backend->on_ipv6;
    watch(replica_, connect_to_loopback(backend->port, on_ipv6_));
  } catch (const std::system_error&) {
    on_replica_ended(ECONNREFUSED);
  }
}

void Link::on_replica_ended(int error) {
  if (error == ECONNREFUSED) {
    backend_->refused(on_ipv6_, now_);
    hold_again();
  } else if (repeatable_ && (!backend_->open || reused_)) {
    since_ = now_;
    hold_again();
  } else if (repeatable_ && request_.is_http() && deaths_ < most_deaths) {
    drop_replica();
    phase_ = Phase::doubting;
    moved_at_ = now_;
  } else if (tunnels() && error == 0) {
    replica_.ended = true;  // it may still be listening
    repeatable_ = false;
    count_as_busy(false);
  } else {
    refuse("the replica ended before it answered", "502 Bad Gateway");
  }
}

void Link::hold_again() {
  count_as_busy(false);
  drop_replica();
  sent_ = 0;
  phase_ = Phase::held;
}

void Link::refuse(const std::string& reason, const char* status) {
  if (request_.is_http() && !answered_ && !reason.empty()) {
    const std::string body = fmt::format(
        R"({{"error": {{"message": "allot: {}", "type": "unavailable"}}}}{})", reason, '\n');
    reply_bytes_ += fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nRetry-After: 5\r\n"
        "Connection: close\r\n\r\n{}",
        status, body.size(), request_.wants_body() ? body : "");
  }
  count_as_busy(false);
  drop_replica();
  request_bytes_.clear();
  sent_ = framed_ = 0;
  phase_ = Phase::closing;
  moved_at_ = now_;
}

void Link::drop_replica() {
  replica_.watch.reset();
  replica_.ended = false;
}

void Link::count_as_busy(bool busy) {
  if (std::exchange(busy_, busy) == busy) return;
  backend_->busy += busy ? 1 : -1;
  backend_->used_at = now_;
}

}  // namespace allot
