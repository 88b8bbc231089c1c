#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "spec/scenario.hpp"

namespace allot {

// The jobs of a replay that have arrived, but that `after`, `not_before` or `max_parallel` still
// keep from the scheduler.
class Deferrals {
 public:
  struct Release {
    std::size_t job = 0;
    std::int64_t rank = 0;
    bool missed = false;  // what it waits for can no longer happen
  };

  explicit Deferrals(const Scenario& scenario);

  bool concern(std::size_t job) const;
  bool hold(std::size_t job) const { return ranks_.contains(job); }
  void add(std::size_t job, std::int64_t rank);
  // The first start of any job, and the end of any.
  void note_start(std::size_t job);
  void note_end(std::size_t job, bool succeeded);

  // Takes out a job that need wait no longer.
  std::optional<Release> take(Time now);
  Time next_time() const { return due_.empty() ? end_of_time : due_.begin()->first; }
  // REQUIRES: they `hold` the job.
  std::string reason(std::size_t job, Time now) const;

 private:
  // A job that another comes after, or an array.
  struct Group {
    std::size_t size = 1;
    int max_parallel = 0;
    bool started = false;
    std::size_t ended = 0;
    std::size_t succeeded = 0;
    std::vector<std::size_t> dependents;
    std::set<std::size_t> released;  // and not ended
    std::set<std::size_t> ready;     // but for `max_parallel`

    Dependency::Standing standing() const { return {started, ended == size, succeeded == size}; }
  };

  std::vector<Group*> groups_of(std::size_t job);
  const std::string* array_of(std::size_t job) const;
  const Dependency* first_with(std::size_t job, Dependency::Verdict verdict) const;
  Time earliest(std::size_t job) const;
  void wake(const Group& group);

  const Scenario* scenario_;
  std::map<std::string, Group> groups_;
  std::map<std::size_t, const std::string*> arrays_;  // their names, by their first task
  std::map<std::size_t, std::int64_t> ranks_;         // of the jobs that are held
  std::set<std::pair<Time, std::size_t>> due_;        // to be looked at again
};

}  // namespace allot
