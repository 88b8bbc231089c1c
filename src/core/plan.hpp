#pragma once

#include <optional>
#include <vector>

#include "core/request.hpp"

namespace allot {

// What allows a job to be stopped, or shrunk, for something else.
enum class Rule { reclaim, fair_share, priority, turn, hold, reservation, deadline, spare, hours };

// As the journal has it: "fair-share".
const char* to_string(Rule rule);

// Why a promise may not hold.
enum class Risk { estimate, hardware, delay, displaced };

// As the journal has it: "hardware".
const char* to_string(Risk risk);

// What a driver must do, in the order of the fields.
struct Plan {
  struct Start {
    JobId job;
    Placement placement;
  };
  struct Cause {
    Rule rule;
    std::int64_t beneficiary;  // a job or, by those rules, a reservation or a node

    bool is_for_a_job() const { return rule != Rule::reservation && rule != Rule::hours; }
  };
  struct Resize {
    JobId job;
    Placement placement;         // the whole new one
    std::optional<Cause> cause;  // none if it grows, or changes for no one job
  };
  struct Eviction {
    JobId job;
    Cause cause;
  };

  struct Notice {
    JobId job;
    std::optional<Risk> risk;  // none: its deadline is promised
  };

  // A job that is told to stop or to change size keeps what it has until the driver answers.
  std::vector<NodeId> shifts;       // their hours have just begun or ended: for the journal
  std::vector<JobId> over_time;     // past `time_limit`: answer with `end`
  std::vector<Notice> notices;      // for the journal
  std::vector<Start> starts;        // `start_failed` if it cannot be done
  std::vector<Resize> resizes;      // `resized`
  std::vector<Eviction> evictions;  // `stopped`
  std::vector<JobId> rejections;    // past `max_wait`: ask why if need be, then `end` at once
  std::optional<Time> wake_at;      // decide again then, even if nothing else happens
};

// One queue, with all below it. Amounts are GPUs.
struct QueueReport {
  std::string name;
  std::string parent;
  GpuUnits quota;  // in force: less than was stated while healthy hardware does not cover all
  GpuUnits share;
  GpuUnits use;
  GpuUnits borrowed;  // use above quota, each model judged on its own
  GpuUnits waiting;   // what its waiting jobs ask for
  GpuUnits recent;    // mean use
  std::int64_t running_jobs = 0;
  std::int64_t waiting_jobs = 0;
  HostResources host_use;
  std::vector<GpuUnits> use_by_model;  // as `Rules::models`
};

}  // namespace allot
