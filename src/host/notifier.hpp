#pragma once

#include <deque>
#include <map>
#include <string>

#include "host/enclosures.hpp"

namespace allot {

// Runs jobs' `notify` commands: each as its owner, under a shepherd, in a cgroup with no GPU.
// A job's run in order, and one user's never delay another's.
class Notifier {
 public:
  Notifier(EventLoop& loop, Site& site, Enclosures& enclosures)
      : loop_(&loop), site_(&site), enclosures_(&enclosures) {}

  // It runs after the next commit, if the job has such a command.
  void tell(const JobRecord& job, const char* event, const std::string& message);

 private:
  struct Notice {
    JobId job = 0;
    Launch launch;
  };
  struct Outbox {
    std::deque<Notice> waiting;
    std::map<JobId, EventLoop::Watch> running;
  };

  void send_next(uid_t user);
  void send(Outbox& outbox, Notice notice);

  EventLoop* loop_;
  Site* site_;
  Enclosures* enclosures_;
  std::map<uid_t, Outbox> outboxes_;
  std::int64_t sent_ = 0;
};

}  // namespace allot
