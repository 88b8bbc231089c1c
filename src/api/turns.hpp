#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

namespace allot {

// The order in which requests are answered. Users take turns, and one whose requests are costly
// waits until they have had at most half of the server's time, beyond a first second. The
// user who runs the server never waits for that.
class Turns {
 public:
  using Clock = std::chrono::steady_clock;
  using Ticket = void*;

  void add(uid_t user, Ticket ticket) { lines_[user].push_back(ticket); }
  // The request whose turn it is, if any may be answered now. It stays in line until `done`.
  std::optional<Ticket> next() const;
  // The user's first request is answered, and that took so long.
  void done(uid_t user, Clock::duration cost);
  void clear() { lines_.clear(); }

  // How long until `next` has one; nothing if none waits.
  std::optional<std::int64_t> idle_ms() const;

 private:
  Clock::time_point due_at(uid_t user) const;

  std::map<uid_t, std::deque<Ticket>> lines_;  // none is empty
  std::map<uid_t, Clock::time_point> paid_up_at_;
  uid_t last_ = 0;
};

}  // namespace allot
