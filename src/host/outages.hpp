#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/jobs.hpp"

namespace allot {

// Why hardware is out of service.
struct Outage {
  bool failed = false;  // or else drained
  std::string reason;

  const char* state() const { return failed ? "failed" : "drained"; }
};

// What `drain` or `fail` asks for.
struct OutageOrder {
  Target target;
  Outage outage;
  bool evict = false;
  std::optional<Millis> grace;  // in place of each job's `stop_grace`
};

// The hardware that has been drained or has failed. It stays so across restarts, known by UUID.
class Outages {
 public:
  // Tells the scheduler of those that the last server knew.
  Outages(Site& site, Jobs& jobs);

  // The node's name, "NODE:5", a GPU's index or its UUID.
  Target read_target(const Value& value) const;
  // "NODE" or "NODE:5"
  std::string name_of(const Target& target) const;
  const Outage* of(const Target& target) const;

  // Returns the jobs that hold resources there.
  std::vector<JobId> begin(const OutageOrder& order);
  // Returns whether any of it was out of service.
  bool end(const Target& target);

 private:
  std::string key_of(const Target& target) const;
  void save();

  Site* site_;
  Jobs* jobs_;
  // By UUID, also of GPUs that are absent now. A node's outage is also that of each of its GPUs.
  std::map<std::string, Outage> outages_;
};

}  // namespace allot
