#pragma once

#include <map>
#include <memory>
#include <vector>

#include "host/proxy/terms.hpp"

namespace allot {

// One replica, as the proxy knows it.
struct Backend {
  int port = 0;
  Time used_at;
  bool open = true;  // to new requests
  int busy = 0;      // with so many
  bool on_ipv6 = false;
  int refusals = 0;  // of connections, in a row
  Time resting_until;

  // It may listen on the other loopback address. If not, it is left alone for a while.
  void refused(bool tried_ipv6, Time now);
};

// The replicas of one service: which gets the next request, and which have been idle long enough.
class Backends {
 public:
  explicit Backends(const ServiceTerms& terms) : terms_(&terms) {}

  void update(const Lineup& lineup, Time now);
  // Null if none may be given another request now.
  std::shared_ptr<Backend> pick(Time now) const;
  // Closes the crews that are to sleep. That is decided here, so that no request can slip in
  // between the decision and its effect.
  void retire_idle(Time now);
  // When one of those two may next have another result, if nothing else happens.
  Time due(Time now) const;

  bool empty() const { return crews_.empty(); }
  Demand demand(int held) const;

 private:
  using Crew = std::vector<std::shared_ptr<Backend>>;

  Time sleeps_at(const Crew& crew) const;

  const ServiceTerms* terms_;
  std::map<int, Crew> crews_;  // by attempt
  bool growing_ = false;
};

}  // namespace allot
