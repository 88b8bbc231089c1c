#pragma once

#include <deque>
#include <functional>
#include <string>

#include "os/timer.hpp"
#include "os/worker.hpp"
#include "spec/monitoring.hpp"

namespace allot::telemetry {

// Posts messages in order, from a thread of its own. One that is not taken is tried again after
// pauses that double, and is dropped in the end, as is the oldest when too many wait.
class Webhook {
 public:
  struct Message {
    std::int64_t tag = 0;  // the sender's own
    std::string body;      // JSON
  };

  // The settings may change while it lives.
  Webhook(EventLoop& loop, const Monitoring::Webhook& settings);

  void post(Message message);
  const std::deque<Message>& waiting() const { return waiting_; }
  // How many messages have left the queue, and how many of those were never taken.
  std::int64_t done() const { return done_; }
  std::int64_t dropped() const { return dropped_; }
  // For an operator, if the last try failed; else empty.
  std::string warning() const;

 private:
  void send();
  void on_answer(const std::string& error, bool may_pass);

  const Monitoring::Webhook* settings_;
  std::deque<Message> waiting_;
  bool busy_ = false;  // with the first of those, or with a pause
  int failures_ = 0;
  std::int64_t done_ = 0;
  std::int64_t dropped_ = 0;
  std::string trouble_;
  Timer pause_;
  Worker worker_;
};

}  // namespace allot::telemetry
