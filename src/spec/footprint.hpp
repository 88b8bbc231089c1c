#pragma once

#include <string>

#include "spec/job.hpp"

namespace allot {

// About how much memory the texts and lists take, without a job's `params`, which copies share.
std::size_t footprint_of(const Value& value);
std::size_t footprint_of(const std::vector<std::string>& texts);
std::size_t footprint_of(const Labels& labels);
std::size_t footprint_of(const JobSpec& job);

// Holds to a limit what `count`, `array` and `defaults` make copies of. Each factor is within its
// own limit, and their product could still be any size.
class Footprint {
 public:
  Footprint(const char* what, std::size_t most_mib) : what_(what), most_mib_(most_mib) {}

  // Both throw InputError, for that place, unless there is room for so much more.
  void check(std::size_t bytes, const Origin& origin) const;
  void add(std::size_t bytes, const Origin& origin);

 private:
  const char* what_;
  std::size_t most_mib_;
  std::size_t bytes_ = 0;
};

// Of all the jobs of a replay: their footprint, and their replicas.
class ReplayFootprint {
 public:
  // Both throw InputError, as above.
  void check(const JobSpec& job, std::size_t copies, const Origin& origin) const;
  void add(const JobSpec& job, const Origin& origin);

 private:
  Footprint memory_{"the commands, variables and lists of all jobs", 1024};
  std::size_t replicas_ = 0;
};

}  // namespace allot
