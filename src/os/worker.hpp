#pragma once

#include <functional>
#include <memory>

#include "os/event_loop.hpp"

namespace allot {

// A thread for work that may be slow, or may never return, so that the loop does not wait for it.
class Worker {
 public:
  // What the loop is to do once a task is done. It may be empty.
  using Sequel = std::function<void()>;
  // It must not throw, and must own all that it touches: one that hangs outlives its worker.
  using Task = std::function<Sequel()>;

  explicit Worker(EventLoop& loop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Tasks run one at a time, in order. The thread starts with the first.
  void run(Task task);

 private:
  struct Mailbox;

  std::shared_ptr<Mailbox> mailbox_;
  EventLoop::Watch watch_;
  bool started_ = false;
};

}  // namespace allot
