#include "kube/client/connection.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <vector>

#include "os/curl.hpp"
#include "os/process.hpp"

namespace allot::kube {

Connection::Connection(EventLoop& loop, const Route& route)
    : loop_(&loop), route_(&route), timer_(loop, [this] { drive(CURL_SOCKET_TIMEOUT, 0); }) {}

Connection::~Connection() { close(); }

void Connection::open() {
  multi_ = curl().multi_init();
  if (multi_ == nullptr) throw std::runtime_error("libcurl could not start");
  const auto set = curl().multi_setopt;
  set(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  set(multi_, CURLMOPT_SOCKETDATA, this);
  set(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  set(multi_, CURLMOPT_TIMERDATA, this);
}

void Connection::close() {
  if (multi_ == nullptr) return;
  for (auto& [id, stream] : streams_) {
    if (stream.result) continue;
    curl().multi_remove_handle(multi_, stream.transfer->handle());
    stream.result = CURLE_OPERATION_TIMEDOUT;
  }
  curl().multi_cleanup(std::exchange(multi_, nullptr));
  sockets_.clear();
}

Connection::Id Connection::start(const Call& call, const Proof& proof, Done done) {
  if (multi_ == nullptr) open();
  auto transfer = std::make_unique<Transfer>(*route_, proof, call);
  if (curl().multi_add_handle(multi_, transfer->handle()) != CURLM_OK)
    throw std::runtime_error("libcurl could not start a call");
  streams_.emplace(next_id_, Stream{&call, std::move(transfer), std::move(done), uptime_ms()});
  return next_id_++;
}

void Connection::cancel(Id id) {
  const auto found = streams_.extract(id);
  if (found && !found.mapped().result)
    curl().multi_remove_handle(multi_, found.mapped().transfer->handle());
}

int Connection::on_socket(void* /*easy*/, int socket, int what, void* self, void* /*context*/) {
  auto* connection = static_cast<Connection*>(self);
  connection->sockets_.erase(socket);
  if (what == CURL_POLL_REMOVE) return 0;
  const bool reads = (what & CURL_POLL_IN) != 0;
  const bool writes = (what & CURL_POLL_OUT) != 0;
  // Told which way the socket is ready, libcurl need not ask once for each stream.
  const int events = writes ? 0 : CURL_CSELECT_IN;
  try {
    connection->sockets_[socket] = std::make_unique<EventLoop::Watch>(
        *connection->loop_, socket, (reads ? EPOLLIN : 0U) | (writes ? EPOLLOUT : 0U),
        [=] { connection->drive(socket, events); });
  } catch (const std::system_error&) {
    return 0;  // out of descriptors: its calls time out, and the connection is made anew
  }
  return 0;
}

int Connection::on_timer(void* /*multi*/, long timeout_ms, void* self) {
  if (timeout_ms >= 0) static_cast<Connection*>(self)->timer_.set(timeout_ms);
  return 0;
}

void Connection::drive(int socket, int events) {
  if (multi_ == nullptr) return;
  int running = 0;
  curl().multi_socket_action(multi_, socket, events, &running);
  collect();
  deliver();
}

void Connection::collect() {
  bool dead = false;
  int left = 0;
  while (const CURLMsg* message = curl().multi_info_read(multi_, &left)) {
    CURL* handle = message->easy_handle;
    const auto is_it = [&](const auto& entry) { return entry.second.transfer->handle() == handle; };
    Stream& stream = std::ranges::find_if(streams_, is_it)->second;
    stream.result = message->data.result;
    // libcurl would go on using a connection on which nothing comes back.
    dead |= stream.result == CURLE_OPERATION_TIMEDOUT && heard_ms_ <= stream.started_ms;
    curl().multi_remove_handle(multi_, handle);
  }
  if (dead) close();
}

void Connection::deliver() {
  std::vector<Id> due;
  for (auto& [id, stream] : streams_) {
    const bool news = stream.transfer->take_news();
    if (news) heard_ms_ = uptime_ms();
    if (stream.result || (news && stream.call->on_bytes)) due.push_back(id);
  }
  const std::weak_ptr<bool> alive = alive_;
  for (const Id id : due) {
    auto found = streams_.find(id);
    if (found != streams_.end() && found->second.call->on_bytes &&
        found->second.transfer->accepted()) {
      const auto on_bytes = found->second.call->on_bytes;  // a copy: it may cancel its own call
      on_bytes(found->second.transfer->take_bytes());
      if (alive.expired()) return;
      found = streams_.find(id);
    }
    if (found == streams_.end()) continue;
    const std::optional<int> result = found->second.result;
    if (!result) continue;
    Reply reply = found->second.transfer->finish(*result);
    const Done done = std::move(found->second.done);
    streams_.erase(found);
    done(std::move(reply));
    if (alive.expired()) return;
  }
}

}  // namespace allot::kube
