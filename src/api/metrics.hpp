#pragma once

#include "accounts/accounts.hpp"
#include "api/http.hpp"
#include "journal/store.hpp"
#include "telemetry/casebook.hpp"
#include "telemetry/reading.hpp"

namespace allot {

// What a driver gives for /metrics. docs/metrics.md lists them.
struct MetricSources {
  const Accounts* accounts;
  const Store* journal;
  const telemetry::Casebook* findings;
  std::function<telemetry::Reading(const Target&)> reading_of;
  std::map<std::string, int> jobs;  // by state
  Millis longest_wait;
  bool journal_is_full = false;

  void count_job(const std::string& state, Millis age);
};

// Without sources it is the page of a scheduler that stands by.
Response metrics_page(const MetricSources* sources);

}  // namespace allot
