#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kube/base/meta.hpp"

namespace allot::kube {

inline constexpr const char* replicated_job_label = "jobset.sigs.k8s.io/replicatedjob-name";

inline constexpr int most_pods = 1'000'000;

// A count of pods in an object. A CRD without a schema lets any number through, so it is bounded.
int pods_in(Field number, std::int64_t otherwise = 0);
int pods_at_once(Field job_spec);

// What is kept of an object that owns pods.
struct OwnerRecord {
  // Pods of one template: a replicated job, a replica type, a worker group.
  struct Part {
    std::string name;
    std::string stage;  // the parts of a stage are made at one time; empty for the first
    std::int64_t pods = 0;
    std::int64_t least = 0;
    std::int64_t leaders = 0;  // of its pods, those that must be placed before the rest are made
    std::int64_t ended = 0;    // further pods, which are over and will not be replaced

    bool operator==(const Part&) const = default;
  };
  // A Job's pods that are over and will not be replaced.
  struct Ended {
    std::int64_t pods = 0;
    std::int64_t leaders = 0;  // those of index 0

    bool operator==(const Ended&) const = default;
  };

  std::string_view kind;
  std::string uid;
  std::string space;
  std::string name;
  Reference owner;
  Labels labels;  // only those of schedulers
  Labels annotations;
  Millis created;

  std::vector<Part> parts;         // empty if its pods are no gang
  std::int64_t min_available = 0;  // if stated, it overrides the parts' `least`
  std::string replicated_job;      // of a JobSet's Job
  Ended ended;                     // likewise

  bool operator==(const OwnerRecord&) const = default;
};

// REQUIRES: `kind` outlives the record.
OwnerRecord read_owner(std::string_view kind, Field object);

}  // namespace allot::kube
