#pragma once

#include <string>

#include "kube/objects/owners.hpp"
#include "kube/objects/pod.hpp"
#include "spec/config.hpp"

namespace allot::kube {

// Why a pod waits, as its condition has it.
struct Hindrance {
  std::string reason;  // empty if there is none
  std::string message;

  bool operator==(const Hindrance&) const = default;
  bool any() const { return !reason.empty(); }
};

// Autoscalers add nodes for the first of these alone.
namespace reasons {
inline constexpr const char* unschedulable = "Unschedulable";
inline constexpr const char* quota = "WaitingForQuota";
inline constexpr const char* gang = "WaitingForGang";
inline constexpr const char* eviction = "WaitingForEviction";
inline constexpr const char* volumes = "WaitingForVolumes";
inline constexpr const char* claims = "WaitingForClaims";
inline constexpr const char* binding = "BindingFailed";
inline constexpr const char* unsupported = "Unsupported";
inline constexpr const char* invalid = "Invalid";
}  // namespace reasons

// allot's labels and annotations on a pod and its owners, by job key: "time_limit". The pod's win.
Labels keys_of(const Pod& pod, const Lineage& lineage);

struct ReadJob {
  JobSpec spec;  // as far as it could be read; its queue is empty if it has none
  Hindrance fault;
};

// The job of a pod with these keys. Its amounts are left for the pods to tell.
ReadJob read_pod_job(const Pod& pod, const Labels& keys, const Config& config);

}  // namespace allot::kube
