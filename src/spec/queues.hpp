#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/rules.hpp"
#include "spec/maxima.hpp"
#include "spec/people.hpp"

namespace allot {

// A queue of the configuration, with what it inherits.
struct QueueConfig {
  // As it was written. `compile_rules` reads the allowances, because models depend on the hardware.
  Value entry;
  std::string name;
  std::optional<std::size_t> parent;
  std::int64_t weight = 1000;  // thousandths
  std::optional<Millis> turn;
  JobSpec defaults;
  Maxima maxima;
  People people;  // its own; those of the queues above hold too
  bool has_children = false;
};

class QueueConfigs {
 public:
  QueueConfigs() = default;
  // Reads a configuration's `queues`, over its top-level `defaults`.
  QueueConfigs(const Value& document, const JobSpec& defaults, Driver driver);

  // Each stands before its children, and they before its next sibling.
  const std::vector<QueueConfig>& all() const { return queues_; }
  bool empty() const { return queues_.empty(); }
  const QueueConfig* find(const std::string& name) const;
  // These throw unless there is such a queue, and unless it takes jobs.
  const QueueConfig& named(const Value& name) const;
  const QueueConfig& for_jobs(const Value& name) const;
  // Throws Forbidden unless the queue is for this person, or they are an administrator.
  void check_open(const QueueConfig& queue, const Person& person, const Origin& origin) const;
  // Where a job goes that names no queue. `usual` is the default, or empty. Throws if there is a
  // choice, or no queue for this person.
  const QueueConfig& for_person(const Person& person, const std::string& usual,
                                const Origin& origin) const;

 private:
  void add(const Value& entry, std::optional<std::size_t> parent, const JobSpec& defaults,
           Driver driver);
  void fit_defaults(QueueConfig& queue, const Value& document) const;
  // The queue itself or one above it that is not for this person, if there is one.
  const QueueConfig* barrier(const QueueConfig& queue, const Person& person) const;
  // The names of the queues that take jobs: all of them, or those below one.
  std::vector<std::string> leaves(const QueueConfig* top = nullptr) const;

  std::vector<QueueConfig> queues_;
  std::map<std::string, std::size_t> indexes_;
};

}  // namespace allot
