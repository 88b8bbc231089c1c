#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/jobs.hpp"

namespace allot {

// Why hardware is out of service.
struct Outage {
  bool failed = false;  // or else drained
  std::string reason;

  const char* absence = nullptr;  // "withdrawn" or "closed", if it is only with its owner

  const char* state() const {
    if (absence != nullptr) return absence;
    return failed ? "failed" : "drained";
  }
};

// What `drain` or `fail` asks for.
struct OutageOrder {
  Target target;
  Outage outage;
  bool evict = false;
  std::optional<Millis> grace;  // in place of each job's `stop_grace`
  std::string actor;
};

// What the server has itself found that keeps a GPU from being given out, the weightiest first.
enum class Obstacle { unmanaged, taken, failed, unresponsive, changed, occupied };
const char* to_string(Obstacle obstacle);

// The hardware that is out of service. What an administrator has drained or failed stays so across
// restarts, known by UUID. Obstacles come and go beside that, and neither lifts the other.
class Outages {
 public:
  // Tells the scheduler of those that the last server knew.
  Outages(Site& site, Jobs& jobs);

  // The node's name, "NODE:5", a GPU's index or its UUID.
  Target read_target(const Value& value) const;
  // "NODE" or "NODE:5"
  std::string name_of(const Target& target) const;
  // An administrator's word comes before the owner's.
  const Outage* of(const Target& target) const;

  // Returns the jobs that hold resources there.
  std::vector<JobId> begin(const OutageOrder& order);
  // Returns whether any of it was out of service.
  bool end(const Target& target, const std::string& actor);

  // The jobs that are stopping there, and the longest that one may take.
  struct Evacuation {
    std::set<JobId> jobs;
    Millis grace;
  };
  // The owner's own outage. It lasts across restarts, and neither it nor a drain lifts the other.
  Evacuation withdraw(Millis grace, const std::string& reason, const std::string& actor);
  // Returns whether the machine was withdrawn.
  bool end_withdrawal(const std::string& actor);
  // After each decision: journals the machine's closing or opening.
  void follow_hours();

  // Sets an obstacle or, with no reason, lifts it.
  void withhold(std::size_t gpu, Obstacle obstacle, const std::string& reason);
  const std::map<Obstacle, std::string>& obstacles_of(std::size_t gpu) const {
    return obstacles_[gpu];
  }
  // Stops the jobs on a GPU that has failed. They wait again.
  void clear_out(std::size_t gpu, const std::string& reason, std::optional<Millis> grace);
  // Called by `end` for each GPU that has the obstacle `failed`, to lift it.
  std::function<void(std::size_t gpu)> pardon;

 private:
  std::string key_of(const Target& target) const;
  void save();
  void save_absence();

  Site* site_;
  Jobs* jobs_;
  // By UUID, also of GPUs that are absent now. A node's outage is also that of each of its GPUs.
  std::map<std::string, Outage> outages_;
  std::vector<std::map<Obstacle, std::string>> obstacles_;  // by GPU, with their reasons
  std::optional<Outage> withdrawal_;
  std::optional<Outage> closure_;  // as the journal has it
};

}  // namespace allot
