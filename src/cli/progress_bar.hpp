#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

#include "os/process.hpp"

namespace allot {

// A bar on standard error, if that is a terminal. It wipes itself at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_at_ > 0) std::fputs("\r\x1b[K", stderr);
  }

  void show(std::size_t done, std::size_t total) {
    constexpr std::size_t width = 40;
    if (!terminal_ || total == 0 || uptime_ms() - drawn_at_ < 100) return;
    drawn_at_ = uptime_ms();
    std::string bar(width * done / total, '#');
    bar.resize(width, '.');
    std::fprintf(stderr, "\r[%s] %3zu%%", bar.c_str(), 100 * done / total);
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::int64_t drawn_at_ = 0;
};

}  // namespace allot
