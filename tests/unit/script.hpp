#pragma once

#include <string>
#include <vector>

#include "core/request.hpp"
#include "core/rules.hpp"

namespace allot {

// One thing that a driver tells a scheduler. A cue whose job is gone does nothing, so any of a
// script's cues can be left out.
struct Cue {
  enum class Kind {
    submit,
    amend,
    end,
    cancel,
    drain,
    fail,
    resume,
    reserve,
    unreserve,
    configure
  };

  Time at;
  Kind kind = Kind::submit;
  JobRequest request;  // of `end` and `cancel`, only the id
  Millis answer_time;  // how long the job takes to stop or to change size
  int failing_starts = 0;
  Target target;
  Reservation reservation;
  Rules rules;
};

struct Script {
  Cluster cluster;
  Rules rules;
  std::vector<Cue> cues;  // in order of time
};

struct Scale {
  std::size_t node_kinds = 0;
  std::size_t nodes_each = 0;
  std::size_t cues = 0;
  std::size_t cues_per_instant = 0;  // on average
};

// Each seed leaves out about half of the features, so that the others meet more often.
Script random_script(std::uint64_t seed, const Scale& scale);

std::string to_string(const Placement& placement);
std::string to_string(const Cluster& cluster);
std::string to_string(const Rules& rules);
std::string to_string(const Cue& cue);

}  // namespace allot
