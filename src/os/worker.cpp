#include "os/worker.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "os/process.hpp"

namespace allot {

struct Worker::Mailbox {
  void work() {
    block_all_signals();
    while (const Task task = next()) {
      Sequel sequel = task();
      if (!sequel) continue;
      const std::scoped_lock lock(mutex);
      sequels.push_back(std::move(sequel));
      eventfd_write(bell.get(), 1);
    }
  }

  Task next() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return closed || !tasks.empty(); });
    if (closed) return {};
    Task task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }

  std::vector<Sequel> collect() {
    const std::scoped_lock lock(mutex);
    eventfd_t count = 0;
    eventfd_read(bell.get(), &count);
    return std::exchange(sequels, {});
  }

  Fd bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"};
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  std::vector<Sequel> sequels;
  bool closed = false;
};

Worker::Worker(EventLoop& loop)
    : mailbox_(std::make_shared<Mailbox>()), watch_(loop, mailbox_->bell.get(), EPOLLIN, [this] {
        for (const Sequel& sequel : mailbox_->collect()) sequel();
      }) {}

Worker::~Worker() {
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->closed = true;
  mailbox_->changed.notify_one();
}

void Worker::run(Task task) {
  if (!std::exchange(started_, true)) std::thread(&Mailbox::work, mailbox_).detach();
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->tasks.push_back(std::move(task));
  mailbox_->changed.notify_one();
}

}  // namespace allot
