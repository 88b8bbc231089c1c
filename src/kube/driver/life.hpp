#pragma once

#include "kube/driver/pod_evictor.hpp"

// Follows a job from its first pod to its last, and tells the journal.
namespace allot::kube {

// Before it is seated: notes its arrival, and the beginning or the end of a run.
void track_run(Scene& scene, Gang& gang);
// After that. It may remove the gang.
void follow(Scene& scene, Gang& gang, PodEvictor& evictor);
// After it has applied. The core minds `max_wait` only for the jobs that it is asked about.
void watch_max_wait(Scene& scene, Gang& gang);
// Its `max_wait` has passed.
void reject(Scene& scene, Gang& gang);

}  // namespace allot::kube
