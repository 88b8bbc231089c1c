#pragma once

#include "accounts/accounts.hpp"
#include "accounts/tariff.hpp"
#include "spec/job.hpp"

// The whole of a cluster at a glance, as the dashboard draws it. docs/api.md has the fields.
namespace allot {

// What may be told of one of the scheduler's jobs that has GPUs.
struct Occupant {
  std::optional<JobId> id;  // none if the viewer may not know it
  Use use;
};

// Each node that has GPUs, with the class and the holder of each part of each of them.
Json node_map(const Accounts& accounts, const Tariff& tariff,
              const std::function<Occupant(JobId)>& occupant);

// A job in a list. Its `age` is how long it has run or, if it has no resources, waited.
Json job_line(JobId id, const JobSpec& spec, const char* state, Millis age);

}  // namespace allot
