#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/gpu/occupancy.hpp"
#include "host/outages.hpp"
#include "os/worker.hpp"

namespace allot {

// Takes a GPU at fault out of service, and puts it back when its check passes. A fault outlasts
// the server.
class Health {
 public:
  Health(EventLoop& loop, Site& site, Jobs& jobs, Outages& outages);

  // Judges the GPU, and touches no job.
  void diagnose(std::size_t gpu, const Sample& sample);
  // Tells the jobs what the sample means for them, or clears them out.
  void treat(std::size_t gpu, const Sample& sample, const Occupancy& occupancy);
  // An administrator puts it back. What is wrong with it now is overlooked until it changes.
  void pardon(std::size_t gpu);

  // What must hold for a GPU at fault to return; empty for any other.
  std::string check_for(std::size_t gpu) const;
  // Whether `gpus.check` runs there.
  bool checking(std::size_t gpu) const { return wards_[gpu].checking; }

 private:
  struct Fault {
    std::string reason;
    std::string boot;
    bool leaves_no_symptom = false;  // so that their absence proves nothing
    bool spares_jobs = false;        // they have their time to stop
  };

  struct Ward {
    std::optional<Fault> fault;
    std::set<std::string> symptoms;
    std::set<std::string> pardoned;
    int faults = 0;  // since the server started, or the last pardon
    Time well_since;
    std::optional<Time> slow_since;
    bool has_verdict = false;  // from the driver, on whether it needs a reset
    bool cleared = false;      // of its jobs
    bool checking = false;
    std::string failed_check;
    std::map<std::string, Time> noted;
    std::set<std::string> told_of_throttling;  // tags
    std::unique_ptr<Worker> checker;
  };

  std::optional<Fault> fault_in(std::size_t gpu, const Sample& sample);
  void take_out(std::size_t gpu, Fault fault);
  Millis probation(const Ward& ward) const;
  bool needs_reboot(const Ward& ward) const;
  void run_check(std::size_t gpu);
  void put_back(std::size_t gpu);
  bool is_news(std::size_t gpu, const std::string& topic);
  void report_xid(std::size_t gpu, const Xid& xid, const Occupancy& occupancy);
  void report_throttling(std::size_t gpu, const Sample& sample, const Occupancy& occupancy);
  void record(std::size_t gpu, const char* event, const Json& fields);
  void save();

  EventLoop* loop_;
  Site* site_;
  Jobs* jobs_;
  Outages* outages_;
  std::vector<Ward> wards_;
};

}  // namespace allot
