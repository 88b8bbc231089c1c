#pragma once

#include <cstdint>
#include <functional>

#include "os/event_loop.hpp"

namespace allot {

// Has the loop call a function once, after a while. The function may destroy the timer.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> on_time);

  // Replaces any earlier setting.
  void set(std::int64_t after_ms) const;
  std::int64_t left_ms() const;

 private:
  EventLoop::Watch watch_;
};

}  // namespace allot
