#pragma once

#include "kube/driver/answers.hpp"

// Jobs as the API shows them. docs/api.md has the fields.
namespace allot::kube {

Json job_view(const Scene& scene, const Gang& gang, const Sight& sight);
// Adds `sources` to its view.
void add_sources(const Scene& scene, const Gang& gang, Json& view);
const char* state_of(const Gang& gang);
Json why_view(const Scene& scene, const Gang& gang, const Sight& sight);
// What it can be asked for by, each as "namespace/name": itself, its pods and their owner.
std::vector<std::string> names_of(const Gang& gang);

// The nodes, the queues and all jobs so far, for `allot sim`.
Json scenario_view(Scene& scene);

}  // namespace allot::kube
