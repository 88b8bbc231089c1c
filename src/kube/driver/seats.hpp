#pragma once

#include "kube/driver/scene.hpp"

// Keeps the core's books equal to where pods are, and which devices their claims have.
namespace allot::kube {

// Frees what the pods that have gone had, and settles who bears each claim that may have changed.
// It marks the gangs that this concerns.
void clear_seats(Scene& scene);
void seat_gang(Scene& scene, Gang& gang);

// What these pods take, in their order. A pod has several replicas if its GPUs are unlike.
Placement seats_of(Scene& scene, const std::vector<Member*>& members);
// All that it has: its pods that stay, by rank, and then those that are leaving.
Placement placement_of(const Scene& scene, const Gang& gang);
// The gang's job as the core is to know it, but for its needs.
JobRequest request_of(const Scene& scene, const Gang& gang, JobId id);

}  // namespace allot::kube
