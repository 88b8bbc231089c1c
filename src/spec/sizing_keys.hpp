#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "spec/json.hpp"

namespace allot {

struct JobSpec;

// One entry of `speeds`.
struct Speed {
  std::string slice;  // "1g", or "1g.10gb"; empty if the size is a number of replicas
  int count = 0;      // of compute slices, or of replicas
  double speed = 1;

  std::string name() const { return slice.empty() ? std::to_string(count) : slice; }
  bool is_whole_gpu() const { return !slice.empty() && count == 7; }
};

// As it was given: a duration from submission, or an instant.
struct Deadline {
  Millis value;  // if dated, since 1970
  bool dated = false;

  // `origin` is the driver's, since 1970.
  Time at(Time submitted, Millis origin) const {
    return dated ? value - origin : submitted + value;
  }
};

// The smallest first.
std::vector<Speed> read_speeds(const Value& value);
Json speeds_to_json(const std::vector<Speed>& speeds);
// Whether it is written as a date, and not as a duration.
bool is_dated(const Value& value);
std::optional<Deadline> read_not_before(const Value& value);
std::optional<Deadline> read_deadline(const Value& value);
Json deadline_to_json(const Deadline& deadline);

// Gives `replicas` its default beside `speeds`, and throws if the job's other keys contradict them.
void settle_speeds(const Value& given, JobSpec& job);
// Throws InputError if the job's deadline is not after `now`, which is a time since 1970.
void check_deadline(const JobSpec& job, Millis now);

// The sizes at which allot may run the job: those of its `speeds` from `min_replicas` up or, for an
// elastic job with an estimate and a deadline, counts in proportion. None for any other job.
std::vector<Speed> sizes_of(const JobSpec& job);
// The same job, fixed at one of its sizes.
JobSpec at_size(JobSpec job, const Speed& size);

}  // namespace allot
