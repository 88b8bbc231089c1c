#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "os/fd.hpp"

namespace allot {

// Sleeps until a descriptor is ready, and calls whoever watches it.
class EventLoop {
 public:
  // Watches for as long as it lives. It has its own copy of the descriptor.
  class Watch {
   public:
    // `events` are epoll's; errors and hang-ups are always reported.
    Watch(EventLoop& loop, int fd, std::uint32_t events, std::function<void()> on_ready);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    int fd() const { return fd_.get(); }

   private:
    EventLoop* loop_;
    Fd fd_;
    std::uint64_t id_;
  };

  EventLoop();

  // A callback may destroy any watch, its own included.
  void wait(std::optional<std::int64_t> timeout_ms);

 private:
  Fd epoll_;
  std::map<std::uint64_t, std::function<void()>> callbacks_;
  std::uint64_t next_id_ = 0;
};

// Of two timeouts for `EventLoop::wait`, where none means no limit.
inline std::optional<std::int64_t> sooner_of(std::optional<std::int64_t> one_ms,
                                             std::optional<std::int64_t> other_ms) {
  return one_ms && other_ms ? std::min(one_ms, other_ms) : std::max(one_ms, other_ms);
}

}  // namespace allot
