#pragma once

#include <string>
#include <vector>

#include "kube/client/call.hpp"
#include "kube/dra/claim.hpp"
#include "kube/objects/job_keys.hpp"
#include "kube/objects/storage.hpp"

// All that the scheduler writes. Each call names its object by uid or version too, so that it
// cannot touch a namesake.
namespace allot::kube::calls {

Call get_pod(const Pod& pod);
// The API server copies the annotations to the pod.
Call bind(const Pod& pod, const std::string& node, const Labels& annotations, bool dry_run);
Call evict(const Pod& pod, bool dry_run);
// For a pod that is being deleted already, all that this can do is shorten its grace.
Call evict_within(const Pod& pod, std::int64_t seconds);
// It fails if the pod has changed, which it has if it was bound meanwhile.
Call set_condition(const Pod& pod, const Hindrance& hindrance, Time now);
// The condition that tells of its job's deadline, and the annotation that goes with it.
Call set_promise(const Pod& pod, bool holds, const Pod::Condition& promise,
                 const std::string& progress, Time now);
Call fail_pod(const Pod& pod, const std::string& reason, const std::string& message);
Call event(const Pod& pod, const char* type, const char* reason, const std::string& message,
           Time now);
Call event(const Reference& about, const std::string& space, const char* type, const char* reason,
           const std::string& message, Time now);

Call protect(const Claim& claim);
// The same in two steps, for a claim with opaque parameters. The API server compares those byte by
// byte, and any write in JSON may respell them, which it refuses as a change of the spec.
Call get_encoded(const Claim& claim);
Call protect_encoded(const Claim& claim, std::string_view encoded);
// `allocation` is null if the claim has its own already.
Call reserve(const Claim& claim, const Allocation* allocation, const std::vector<const Pod*>& pods);
Call unreserve(const Claim& claim, const std::vector<std::string>& pod_uids, bool deallocate);

// An empty node takes the selection back.
Call select_node(const VolumeClaim& claim, const std::string& node);
Call keep_volume(const Volume& volume, const VolumeClaim& claim);

Call set_queue_status(const std::string& name, const Json& status);

}  // namespace allot::kube::calls
