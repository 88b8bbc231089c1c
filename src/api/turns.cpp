#include "api/turns.hpp"

#include <unistd.h>

#include <algorithm>

namespace allot {
namespace {

constexpr std::chrono::seconds credit{1};

}  // namespace

std::optional<Turns::Ticket> Turns::next() const {
  const Clock::time_point now = Clock::now();
  auto line = lines_.upper_bound(last_);
  for (std::size_t tried = 0; tried < lines_.size(); ++tried, ++line) {
    if (line == lines_.end()) line = lines_.begin();
    if (due_at(line->first) <= now) return line->second.front();
  }
  return std::nullopt;
}

void Turns::done(uid_t user, Clock::duration cost) {
  last_ = user;
  std::deque<Ticket>& line = lines_.at(user);
  line.pop_front();
  if (line.empty()) lines_.erase(user);
  if (user == geteuid()) return;
  Clock::time_point& paid_up = paid_up_at_[user];
  paid_up = std::max(paid_up, Clock::now() - cost) + 2 * cost;
}

std::optional<std::int64_t> Turns::idle_ms() const {
  if (lines_.empty()) return std::nullopt;
  Clock::time_point first = Clock::time_point::max();
  for (const auto& [user, line] : lines_) first = std::min(first, due_at(user));
  return std::max<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(first - Clock::now()).count(), 0);
}

Turns::Clock::time_point Turns::due_at(uid_t user) const {
  const auto found = paid_up_at_.find(user);
  return found == paid_up_at_.end() ? Clock::time_point() : found->second - credit;
}

}  // namespace allot
