#pragma once

#include <map>
#include <set>

#include "host/proxy/link.hpp"

namespace allot {

// The descriptors that connections to services may take. Each takes two.
struct Tabs {
  // How many more connections the user's services may have; negative if they have too many.
  std::ptrdiff_t room_for(uid_t user);

  std::map<uid_t, Tab> by_user;
  std::size_t most_in_all = descriptor_limit() / 4;
};

// One service in the proxy: its port, its clients, and the line of their requests.
class Front {
 public:
  Front(EventLoop& loop, Tabs& tabs, const ServiceTerms& terms)
      : loop_(&loop), tabs_(&tabs), terms_(terms), backends_(terms_) {}

  void listen(std::shared_ptr<Fd> listener);
  void update(const Lineup& lineup, Time now);
  // Takes no more requests, and sees those out that a replica has.
  void close();

  // Does what the loop has found ready, and what is due. Returns whether there was anything.
  bool work(Time now);
  Time due() const {
    return ready_.empty() ? std::min({accept_at_, sweep_at_, backends_at_}) : Time{};
  }

  bool is_over() const { return closed_ && clients_.empty() && backends_.empty(); }
  Demand demand() const { return backends_.demand(static_cast<int>(line_.size())); }

 private:
  using ClientId = std::uint64_t;
  struct Client {
    std::unique_ptr<Link> link;
    bool welcome = true;        // or else it is there only to be told that there is no room
    std::optional<Time> place;  // in the line
  };

  void accept_some(Time now);
  void take(const Fd& socket, Time now);
  bool make_room();
  void sweep(Time now);
  void pump(ClientId id, Time now);
  void dispatch(Time now);

  EventLoop* loop_;
  Tabs* tabs_;
  ServiceTerms terms_;
  Backends backends_;
  std::shared_ptr<Fd> listener_;
  std::optional<EventLoop::Watch> watch_;
  std::map<ClientId, Client> clients_;
  std::set<ClientId> ready_;
  std::set<std::pair<Time, ClientId>> line_;
  ClientId last_id_ = 0;
  Time accept_at_ = end_of_time;
  Time sweep_at_ = end_of_time;  // no link is due before
  Time backends_at_ = end_of_time;
  bool closed_ = false;
};

}  // namespace allot
