#pragma once

#include <map>
#include <memory>

#include "core/placement.hpp"
#include "host/proxy/terms.hpp"
#include "os/event_loop.hpp"

namespace allot {

// Passes services' connections to their replicas. It has a thread of its own, from the first
// service on, so that streams and the journal never wait for each other. It wakes the server's loop
// when a service's `waiting` or `spent` has changed.
class Proxy {
 public:
  explicit Proxy(EventLoop& loop);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  // Throws std::system_error.
  void open(JobId service, const ServiceTerms& terms, Fd listener);
  void update(JobId service, const Lineup& lineup);
  // Its port is free at once. Requests that a replica has go on.
  void close(JobId service);
  // It has ended.
  void forget(JobId service);
  // Whether requests may have been given to its replicas.
  bool knows(JobId service) const { return lineups_.contains(service); }

  Demand demand(JobId service) const;

 private:
  class Thread;

  EventLoop* loop_;
  std::map<JobId, std::shared_ptr<Fd>> listeners_;
  std::map<JobId, Lineup> lineups_;  // as last sent
  std::unique_ptr<Thread> thread_;
};

}  // namespace allot
