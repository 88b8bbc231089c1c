#pragma once

#include "kube/driver/scene.hpp"
#include "spec/question.hpp"

// Why a job waits, or was evicted, for someone who may see some namespaces.
namespace allot::kube {

inline constexpr const char* max_wait_passed = "MaxWaitPassed";

using Sight = std::function<bool(const std::string& space)>;
Sight only(const std::string& space);

Question question_for(const Scene& scene, const Sight& sight);
// What keeps the gang's unbound pods so. Nothing if they are about to be bound.
Hindrance hindrance_of(const Scene& scene, const Gang& gang, const Sight& sight);
// A limit that these GPUs would pass, on top of those in use and `ahead`, by queue.
std::optional<QueueId> passed_limit(const State& state, const Job& job,
                                    const std::map<QueueId, GpuUnits>& ahead);
GpuUnits least_gpus(const Job& job);

std::string eviction_message(const Scene& scene, const Gang& gang, const Sight& sight);
// What the gang would ask of the core, if it had these keys.
JobRequest changed_request(const Gang& gang, JobRequest request, const JobSpec& changed);

}  // namespace allot::kube
