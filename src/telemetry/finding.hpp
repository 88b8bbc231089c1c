#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"
#include "spec/monitoring.hpp"

namespace allot::telemetry {

// Something that is wrong with a job or a GPU. Its times are since 1970.
struct Finding {
  // No two that are open have the same kind and subject.
  using Key = std::pair<FindingKind, std::string>;

  std::int64_t id = 0;
  FindingKind kind = FindingKind::faulty_gpu;
  std::string subject;  // a job's id, or a GPU's UUID
  std::string message;
  std::optional<JobId> job;
  std::string job_name;
  std::string owner;      // the job's, as in `Run`
  std::string bystander;  // the owner of the neighbour that is to blame, who may see it too
  std::string node;
  std::optional<std::size_t> gpu;
  std::vector<std::string> evidence;
  std::string responsible;  // in a draft: who it is unless the configuration names someone
  std::string closes_when;
  Time opened_at;
  std::optional<Time> closed_at;
  std::string closed_because;

  Key key() const { return {kind, subject}; }
};

// As the API and the webhook have it.
Json finding_view(const Finding& finding);
// The fields of its `finding` event or, once it is closed, of its `resolve`.
Json event_fields(const Finding& finding);

Json stored_form(const Finding& finding);
Finding stored_finding(const Json& stored);

// By the first of the configuration's duties that fits.
std::string responsible_for(const Finding& draft, const Labels& node_labels,
                            const Monitoring& settings);

}  // namespace allot::telemetry
