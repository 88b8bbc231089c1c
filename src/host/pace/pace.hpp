#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/grants.hpp"

namespace allot {

// How long all of a job's work takes, in milliseconds, by size: "2g", or a number of replicas. One
// whole GPU is "1".
using Durations = std::map<std::string, double>;

// What a job's progress file has told.
struct Pace {
  struct Spell {
    double work = 0;  // as a part of all
    Millis time;
  };

  std::optional<double> done;
  std::string problem;
  std::map<std::string, Spell> by_size;

  // At the sizes at which it has been watched for long enough to tell.
  Durations durations() const;
};

Json to_json(const Pace& pace);
Pace pace_from_json(const Json& json);

// The size that a job has, as its `speeds` would name it, and as `Durations` does.
std::string size_name(const JobSpec& job, const Grants& grants);
std::string size_key(const JobSpec& job, const Grants& grants);

// A job's `estimate` and `speeds`, as far as measurements correct them.
struct Correction {
  Millis estimate;
  std::vector<Speed> speeds;  // for `sizes_of` the job, if it has any
};

// None if no size that the job can have was measured.
std::optional<Correction> correct(const JobSpec& job, const Durations& measured);
// `estimate`, and `speeds` or null, as job keys.
Json to_json(const Correction& correction);

}  // namespace allot
