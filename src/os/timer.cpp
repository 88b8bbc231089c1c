#include "os/timer.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

namespace allot {

Timer::Timer(EventLoop& loop, std::function<void()> on_time)
    : watch_(loop, Fd(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd").get(),
             EPOLLIN, [this, act = std::move(on_time)] {
               std::uint64_t times = 0;
               if (read(watch_.fd(), &times, sizeof times) > 0) act();
             }) {}

void Timer::set(std::int64_t after_ms) const {
  after_ms = std::max<std::int64_t>(after_ms, 0);
  // Zero would turn it off.
  const itimerspec when{{}, {after_ms / 1000, after_ms % 1000 * 1'000'000 + 1}};
  timerfd_settime(watch_.fd(), 0, &when, nullptr);
}

std::int64_t Timer::left_ms() const {
  itimerspec when{};
  timerfd_gettime(watch_.fd(), &when);
  return when.it_value.tv_sec * 1000 + when.it_value.tv_nsec / 1'000'000;
}

}  // namespace allot
