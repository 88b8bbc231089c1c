#pragma once

#include "kube/driver/scene.hpp"
#include "spec/question.hpp"

// Why a job waits, or was evicted, for someone who may see some namespaces.
namespace allot::kube {

inline constexpr const char* max_wait_passed = "MaxWaitPassed";

Sight only(const std::string& space);

Question question_for(const Scene& scene, const Sight& sight);
// What keeps the gang's unbound pods so. Nothing if they are about to be bound.
Hindrance hindrance_of(const Scene& scene, const Gang& gang, const Sight& sight);
// The queue whose limit the job would pass on any model, on top of what is in use and `ahead`. If
// there is none, the job is added to `ahead`.
std::optional<QueueId> passed_limit(const State& state, const Job& job,
                                    std::map<QueueId, Usage>& ahead);
// "queue a past its limit of 8 GPUs (it uses 6 GPUs)"
std::string limit_words(const State& state, QueueId queue);

std::string eviction_message(const Scene& scene, const Gang& gang, const Sight& sight);

}  // namespace allot::kube
