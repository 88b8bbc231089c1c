#include "os/event_loop.hpp"

#include <fcntl.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

namespace allot {

EventLoop::Watch::Watch(EventLoop& loop, int fd, std::uint32_t events,
                        std::function<void()> on_ready)
    : loop_(&loop), fd_(fcntl(fd, F_DUPFD_CLOEXEC, 0), "dup"), id_(loop.next_id_++) {
  epoll_event event{events, {.u64 = id_}};
  if (epoll_ctl(loop.epoll_.get(), EPOLL_CTL_ADD, fd_.get(), &event) != 0) throw_errno("epoll_ctl");
  loop.callbacks_[id_] = std::move(on_ready);
}

EventLoop::Watch::~Watch() {
  epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_DEL, fd_.get(), nullptr);
  loop_->callbacks_.erase(id_);
}

EventLoop::EventLoop() : epoll_(epoll_create1(EPOLL_CLOEXEC), "epoll_create") {}

void EventLoop::wait(std::optional<std::int64_t> timeout_ms) {
  std::array<epoll_event, 64> events{};
  const auto timeout = timeout_ms ? std::clamp<std::int64_t>(*timeout_ms, 0, INT_MAX) : -1;
  const int ready =
      epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout));
  if (ready < 0 && errno != EINTR) throw_errno("epoll_wait");
  for (int index = 0; index < ready; ++index) {
    const auto entry =
        callbacks_.find(std::uint64_t{events.at(static_cast<std::size_t>(index)).data.u64});
    if (entry == callbacks_.end()) continue;
    const std::function<void()> callback = entry->second;  // a copy: it may erase itself
    callback();
  }
}

}  // namespace allot
