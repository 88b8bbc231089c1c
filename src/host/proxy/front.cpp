#include "host/proxy/front.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

namespace allot {
namespace {

constexpr std::size_t most_held = 1024;
constexpr std::size_t most_user_links = 4096;
constexpr std::ptrdiff_t most_unwelcome = 32;
constexpr int accepts_per_pass = 64;
constexpr Millis accept_pause{100};  // when the machine is out of descriptors
constexpr Millis sweep_pause{20};    // a sweep looks at every link

}  // namespace

std::ptrdiff_t Tabs::room_for(uid_t user) {
  const std::size_t most_each = std::min(most_in_all / 3, most_user_links);
  std::size_t all = 0;
  for (const auto& [uid, tab] : by_user) all += tab.links;
  return std::min(static_cast<std::ptrdiff_t>(most_each - by_user[user].links),
                  static_cast<std::ptrdiff_t>(most_in_all - all));
}

void Front::listen(std::shared_ptr<Fd> listener) {
  listener_ = std::move(listener);
  accept_at_ = {};
}

void Front::update(const Lineup& lineup, Time now) {
  backends_.update(lineup, now);
  backends_at_ = now;
  for (const auto& [id, client] : clients_) {
    if (client.link->phase() == Link::Phase::doubting) ready_.insert(id);
  }
}

void Front::close() {
  closed_ = true;
  backends_at_ = {};
  watch_.reset();
  listener_.reset();
  for (const auto& [id, client] : clients_) ready_.insert(id);
}

bool Front::work(Time now) {
  if (due() > now) return false;
  if (accept_at_ <= now) accept_some(now);
  if (sweep_at_ <= now) sweep(now);
  for (const ClientId id : std::exchange(ready_, {})) pump(id, now);
  dispatch(now);
  if (line_.empty()) backends_.retire_idle(now);
  backends_at_ = backends_.due(now);
  return true;
}

void Front::accept_some(Time now) {
  accept_at_ = end_of_time;
  if (!listener_) return;
  try {
    if (!watch_)
      watch_.emplace(*loop_, listener_->get(), EPOLLIN | EPOLLET, [this] { accept_at_ = {}; });
  } catch (const std::system_error&) {
    accept_at_ = now + accept_pause;
    return;
  }
  for (int count = 0; count < accepts_per_pass; ++count) {
    const Fd socket(accept4(listener_->get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (socket) {
      take(socket, now);
    } else if (errno != ECONNABORTED) {
      if (errno != EAGAIN) accept_at_ = now + accept_pause;
      return;
    }
  }
  accept_at_ = now;
}

void Front::take(const Fd& socket, Time now) {
  const std::ptrdiff_t room = tabs_->room_for(terms_.owner);
  const bool welcome = room > 0 || make_room();
  if (!welcome && room <= -most_unwelcome) return;
  const ClientId id = ++last_id_;
  try {
    auto link = std::make_unique<Link>(*loop_, socket, terms_, tabs_->by_user[terms_.owner], now,
                                       [this, id] { ready_.insert(id); });
    clients_[id] = {std::move(link), welcome};
  } catch (const std::system_error&) {
    return;  // with no descriptor to spare, all that the client can be told is the close
  }
}

// HTTP's clients expect to lose a connection that they have left idle.
bool Front::make_room() {
  std::optional<std::pair<Time, ClientId>> oldest;
  for (const auto& [id, client] : clients_) {
    const std::pair age(client.link->since(), id);
    if (client.link->is_spare() && !ready_.contains(id) && (!oldest || age < oldest)) oldest = age;
  }
  return oldest && clients_.erase(oldest->second) > 0;
}

void Front::sweep(Time now) {
  sweep_at_ = end_of_time;
  for (const auto& [id, client] : clients_) {
    if (const Time due = client.link->due(); due <= now) {
      ready_.insert(id);
    } else {
      sweep_at_ = std::min(sweep_at_, std::max(due, now + sweep_pause));
    }
  }
}

void Front::pump(ClientId id, Time now) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return;
  Client& client = found->second;
  Link& link = *client.link;
  bool more = link.pump(now);
  const bool held = link.phase() == Link::Phase::held;
  if ((closed_ && (held || link.phase() == Link::Phase::idle)) || (held && !client.welcome)) {
    link.refuse(closed_ ? "the service is ending"
                        : "its owner's services have too many connections");
    more = true;
  }
  if (const std::optional<Time> place = std::exchange(client.place, {})) line_.erase({*place, id});
  if (link.phase() == Link::Phase::closed) {
    clients_.erase(found);
    return;
  }
  if (link.phase() == Link::Phase::held) line_.emplace(client.place.emplace(link.since()), id);
  if (more) ready_.insert(id);
  sweep_at_ = std::min(sweep_at_, std::max(link.due(), now + sweep_pause));
}

void Front::dispatch(Time now) {
  while (!line_.empty()) {
    const std::shared_ptr<Backend> backend = backends_.pick(now);
    if (!backend) break;
    const ClientId id = line_.begin()->second;
    clients_.at(id).link->assign(backend, now);
    pump(id, now);
  }
  while (line_.size() > most_held) {
    const ClientId id = line_.rbegin()->second;
    clients_.at(id).link->refuse(
        fmt::format("{} requests are waiting for a replica already", most_held));
    pump(id, now);
  }
}

}  // namespace allot
