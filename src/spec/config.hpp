#pragma once

#include <optional>
#include <string>

#include "spec/accounting.hpp"
#include "spec/monitoring.hpp"
#include "spec/power.hpp"
#include "spec/queues.hpp"

namespace allot {

// What a server's configuration and a scenario have in common.
struct Config {
  JobSpec defaults;
  std::vector<std::string> default_keys;  // those that `defaults` states
  Rules policy;                           // its times; `compile_rules` adds the rest
  QueueConfigs queues;                    // if there are none, each user has their own
  People admins;
  Accounting accounting;
  Monitoring monitoring;
  bool hardware_varies = false;
  TermsByNode nodes;
  std::vector<BudgetConfig> budgets;
  std::string zone = "UTC";  // of hours that state none
  Millis origin;             // of the driver's clock, since 1970
};

// Checks all of a document's top-level keys, and reads the common ones.
Config read_config(const Value& document, Driver driver);

// What the core needs of a configuration. Throws if its quotas and limits contradict each other, or
// name models that make no sense on this hardware.
Rules compile_rules(const Config& config, const Cluster& cluster);

// The part of that which goes by nodes: their owners and budgets. It throws only if a budget makes
// no sense on hardware that does not vary.
void compile_site(const Config& config, const Cluster& cluster, Rules& rules);

// Reads a job, finds its queue, and gives it that queue's defaults. It is the submitter's, unless
// in a replay it names a user.
JobSpec read_queued_job(const Value& keys, const Config& config, const Person& submitter,
                        Driver driver);
// Why the `max` of the job's queue refuses it, if it does.
std::optional<std::string> above_max(const Config& config, const JobSpec& job);
// Throws unless the queue is the user's own, which is their only one if no queues are configured.
void check_own_queue(const Value& queue, const std::string& user);

// The labels that a server's configuration gives to the machine of this name.
Labels read_machine_labels(const Value& document, const std::string& machine);

}  // namespace allot
