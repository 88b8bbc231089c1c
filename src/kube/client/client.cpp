#include "kube/client/client.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "kube/client/connection.hpp"
#include "kube/client/credentials.hpp"
#include "os/process.hpp"

namespace allot::kube {
namespace {

// By lane. A connection carries 100 streams.
constexpr std::array<int, 4> most_in_flight{64, 96, 4, 16};
constexpr int most_leisurely = 8;
// Watches may rightly be silent, so after this long the server is asked whether it is there.
constexpr std::int64_t silence_ms = 15'000;

// A disruption budget also refuses with 429, and that is for the caller to judge.
bool is_overload(const Call& call, const Reply& reply) {
  const std::string_view path = std::string_view(call.path).substr(0, call.path.find('?'));
  return reply.status == 429 && !(call.method == "POST" && path.ends_with("/eviction"));
}

}  // namespace

struct Client::Exchange {
  Dispatcher* dispatcher;
  std::weak_ptr<bool> dispatcher_alive;
  Call call;
  Then then;                      // empty once it is cancelled
  Connection::Id stream = 0;      // while it is on the wire
  int edition = 0;                // of the proof that it was sent with
  bool was_unauthorized = false;  // that earns one more try
  std::int64_t first_sent_ms = 0;
};

// Decides when each call is sent, and whether again.
class Client::Dispatcher {
 public:
  using Shared = std::shared_ptr<Exchange>;

  Dispatcher(EventLoop& loop, Access access)
      : home(std::move(access.home)),
        route(std::move(access.address)),
        credentials_(loop, std::move(access.login), [this] { wake(); }),
        timer_(loop, [this] { pump(); }),
        heartbeat_(loop, [this] { check_watches(); }) {
    for (Track& track : tracks_) track.connection = std::make_unique<Connection>(loop, route);
    heartbeat_.set(silence_ms);
  }

  Shared add(Call call, Then then) {
    if (!then) then = [](const Reply&) {};
    auto exchange =
        std::make_shared<Exchange>(Exchange{this, alive_, std::move(call), std::move(then)});
    Track& track = track_of(*exchange);
    (exchange->call.leisurely ? track.leisurely : track.waiting).push_back(exchange);
    wake();
    return exchange;
  }

  // One that is not on the wire is dropped when its turn comes.
  void cancel(const Shared& exchange) {
    exchange->then = nullptr;
    if (exchange->stream == 0) return;
    track_of(*exchange).connection->cancel(std::exchange(exchange->stream, 0));
    retire(exchange);
  }

  std::size_t pending() const {
    const Track& common = tracks_[0];
    return common.waiting.size() + common.leisurely.size() + common.sent.size();
  }

  const std::string home;
  const Route route;
  std::function<bool()> may_write;

 private:
  struct Track {
    std::deque<Shared> waiting;
    std::deque<Shared> leisurely;
    // Those that pause before another try keep their places, so that an overload gets no worse.
    std::set<Shared> sent;
    int leisurely_sent = 0;
    std::unique_ptr<Connection> connection;
  };

  Track& track_of(const Exchange& exchange) {
    return tracks_.at(static_cast<std::size_t>(exchange.call.lane));
  }

  void wake() {
    if (!std::exchange(woken_, true)) timer_.set(0);
  }

  void pump() {
    woken_ = false;
    if (!credentials_.prepare()) return;
    for (std::size_t lane = 0; lane < tracks_.size(); ++lane)
      admit(tracks_.at(lane), most_in_flight.at(lane));
    const std::int64_t now = uptime_ms();
    std::vector<Shared> due;
    while (!paused_.empty() && paused_.begin()->first <= now)
      due.push_back(paused_.extract(paused_.begin()).mapped());
    if (!paused_.empty()) timer_.set(paused_.begin()->first - now);
    const std::weak_ptr<bool> alive = alive_;
    for (const Shared& exchange : due) {
      transmit(exchange);
      if (alive.expired()) return;
    }
  }

  void admit(Track& track, int most) {
    const auto pressing = [&] { return std::ssize(track.sent) - track.leisurely_sent; };
    const auto take = [&](std::deque<Shared>& queue) {
      track.sent.insert(queue.front());
      paused_.emplace(0, std::move(queue.front()));
      queue.pop_front();
    };
    while (!track.waiting.empty() && pressing() < most) take(track.waiting);
    // They cost the server time too, so beside other calls they only trickle.
    const int room = pressing() > 0 ? 1 : most_leisurely;
    while (track.waiting.empty() && !track.leisurely.empty() && track.leisurely_sent < room) {
      take(track.leisurely);
      ++track.leisurely_sent;
    }
  }

  void transmit(const Shared& exchange) {
    const Call& call = exchange->call;
    if (!exchange->then) {
      retire(exchange);
    } else if (!credentials_.problem().empty()) {
      answer(exchange, {.body = credentials_.problem()});
    } else if (call.lane == Lane::common && call.method != "GET" && may_write && !may_write()) {
      answer(exchange, {.body = "not sent, because this allot does not hold the lease"});
    } else {
      if (exchange->first_sent_ms == 0) exchange->first_sent_ms = uptime_ms();
      exchange->edition = credentials_.edition();
      exchange->stream = track_of(*exchange).connection->start(
          call, credentials_.proof(),
          [this, exchange](const Reply& reply) { on_reply(exchange, reply); });
    }
  }

  void on_reply(const Shared& exchange, const Reply& reply) {
    exchange->stream = 0;
    if (const std::optional<std::int64_t> when = next_try(*exchange, reply)) {
      paused_.emplace(*when, exchange);
      wake();
    } else {
      answer(exchange, reply);
    }
  }

  std::optional<std::int64_t> next_try(Exchange& exchange, const Reply& reply) {
    if (reply.status == 401 && !std::exchange(exchange.was_unauthorized, true) &&
        credentials_.replace(exchange.edition))
      return 0;
    if (!is_overload(exchange.call, reply)) return std::nullopt;
    const std::int64_t when = uptime_ms() + std::max<std::int64_t>(reply.retry_after_ms, 1000);
    if (when > exchange.first_sent_ms + exchange.call.timeout_ms) return std::nullopt;
    return when;
  }

  void answer(const Shared& exchange, const Reply& reply) {
    retire(exchange);
    std::exchange(exchange->then, nullptr)(reply);  // last: it may destroy the client
  }

  void retire(const Shared& exchange) {
    Track& track = track_of(*exchange);
    if (exchange->call.leisurely) --track.leisurely_sent;
    track.sent.erase(exchange);
    if (!track.waiting.empty() || !track.leisurely.empty()) wake();
  }

  // If this call times out, its connection is made anew, and every watch on it with it.
  void check_watches() {
    heartbeat_.set(silence_ms);
    const Track& watches = tracks_.at(static_cast<std::size_t>(Lane::watches));
    if (!watches.sent.empty() && uptime_ms() - watches.connection->heard_ms() >= silence_ms / 2)
      add({.path = "/version", .lane = Lane::watches, .timeout_ms = 10'000}, nullptr);
  }

  Credentials credentials_;
  std::array<Track, 4> tracks_;
  std::multimap<std::int64_t, Shared> paused_;  // by when each is to be sent
  bool woken_ = false;
  Timer timer_;
  Timer heartbeat_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Client::Ticket::~Ticket() {
  const std::shared_ptr<Exchange> exchange = exchange_.lock();
  if (exchange && exchange->then && !exchange->dispatcher_alive.expired())
    exchange->dispatcher->cancel(exchange);
}

Client::Client(EventLoop& loop, const std::string& kubeconfig)
    : dispatcher_(std::make_unique<Dispatcher>(loop, find_access(kubeconfig))) {}

Client::~Client() = default;

void Client::send(Call call, Then then) { dispatcher_->add(std::move(call), std::move(then)); }

Client::Ticket Client::start(Call call, Then then) {
  return Ticket(dispatcher_->add(std::move(call), std::move(then)));
}

std::size_t Client::pending() const { return dispatcher_->pending(); }

void Client::fence_writes(std::function<bool()> allowed) {
  dispatcher_->may_write = std::move(allowed);
}

const std::string& Client::home() const { return dispatcher_->home; }

const std::string& Client::server() const { return dispatcher_->route.address.server; }

Reply call_and_wait(EventLoop& loop, Client& client, Call call) {
  std::optional<Reply> answer;
  client.send(std::move(call), [&](const Reply& reply) { answer = reply; });
  while (!answer) loop.wait(std::nullopt);
  return *answer;
}

}  // namespace allot::kube
