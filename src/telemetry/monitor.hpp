#pragma once

#include <deque>
#include <functional>
#include <map>

#include "telemetry/casebook.hpp"
#include "telemetry/series.hpp"
#include "telemetry/watch.hpp"

namespace allot::telemetry {

// Keeps each job's readings, and opens and closes its findings. Times are since 1970.
class Monitor {
 public:
  // A job's series has at most that many `points`.
  Monitor(const Monitoring& settings, Casebook& casebook, std::size_t points)
      : settings_(&settings), casebook_(&casebook), points_(points) {}

  // Due at each interval, for each job that holds resources.
  void observe(const Run& run, Time now);
  // Lets go of the other jobs, and closes their findings.
  void keep_only(const std::function<bool(JobId)>& holds_resources, Time now);

  // All its figures are missing if it is stale.
  Reading reading_of(JobId job, Time now) const;
  Json series_view(JobId job) const;

 private:
  struct Patient {
    std::string tag;
    Watch watch;
    Reading reading;
    Time seen_at;
    std::map<FindingKind, Time> clear_since;
  };

  void judge(FindingKind kind, const Run& run, Patient& patient);

  const Monitoring* settings_;
  Casebook* casebook_;
  std::size_t points_;
  std::map<JobId, Patient> patients_;
  std::map<JobId, Series> series_;
  std::deque<JobId> past_;  // the others that have a series, the oldest first
};

}  // namespace allot::telemetry
