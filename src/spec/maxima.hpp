#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/job.hpp"

namespace allot {

// One entry of a queue's `max`: the most that a job there may ask for under one job key.
struct Maximum {
  Value value;  // as it was written; its key is the job key
  std::string queue;
  std::int64_t most = 0;

  // `queue "a" allows at most 4`
  std::string rule() const;
  // What the job asks for, such as "8", if that is more. A time that it leaves open is not.
  std::optional<std::string> exceeded_by(const JobSpec& job) const;
};

// By job key, the lowest of a queue's own and its ancestors'.
using Maxima = std::vector<Maximum>;

// Tightens `maxima` by a queue's `max`.
void read_maxima(const Value& max, const std::string& queue, Maxima& maxima);
// Gives a job that has no `time_limit`, or no `max_wait`, the most that is allowed.
void close_open_times(const Maxima& maxima, JobSpec& job);

}  // namespace allot
