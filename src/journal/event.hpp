#pragma once

#include <string>

#include "core/plan.hpp"
#include "spec/job.hpp"
#include "spec/json.hpp"

namespace allot {

// The journal's events, as all drivers write them. docs/journal.md describes the format.

// `{"t": 600, "event": "finish", "job": "big"}`, and then the fields of `more`.
Json make_event(Time t, const char* event, const std::string& job, const Json& more);

// An event that is about no job.
Json plain_event(Time t, const char* event);
// `{"t": 600, "event": "drain", "node": "n-2"}`, with `gpu` if the target is one.
Json hardware_event(Time t, const char* event, const Cluster& cluster, const Target& target);

// The further fields of a `submit` event. They leave out the command, which may hold secrets.
Json submit_fields(const JobSpec& job);
// The `replicas` of a `start` event.
Json placement_to_json(const Cluster& cluster, const Placement& placement);
// The `for` and `rule` of an `evict` event, or of a `resize` that shrinks.
Json cause_fields(const Plan::Cause& cause, const std::string& beneficiary_name);

// "promise", or "risk" with its `cause` and `reason`.
const char* event_of(const Plan::Notice& notice);
Json notice_fields(const Plan::Notice& notice);

// The `reason` of a `reject` event at the end of `max_wait`.
std::string max_wait_reason(const JobSpec& job, const std::string& refusal);

}  // namespace allot
