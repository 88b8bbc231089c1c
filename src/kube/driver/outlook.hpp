#pragma once

#include "kube/driver/scene.hpp"
#include "spec/json.hpp"

// Deadlines. The core forgets a job each time that it is seated anew, so the driver follows its
// work and keeps its promise: in the journal, and on its pods for a leader that lacks the journal.
namespace allot::kube {

std::optional<Time> deadline_of(const Gang& gang);

// Before it is seated: notes that it has begun, stopped or changed size, or has other terms.
void track_work(Scene& scene, Gang& gang);
// Adds its work and its promise to what the core is told with this request.
Past with_outlook(const Scene& scene, const Gang& gang, const JobRequest& request, Past past);
// Takes a notice of the core's. Returns whether it is news.
bool take_notice(Scene& scene, Gang& gang, const Plan::Notice& notice);

// The core has had its chance to promise. Returns whether it is news that it has not.
bool decline(Scene& scene, Gang& gang);

// The reason of its pods' condition.
const char* to_string(Outlook::Standing standing);
Json outlook_to_json(const Outlook& outlook);
Outlook outlook_from_json(const Json& json);
// Takes what an earlier leader left on its pods, if that is later than what is known.
void recall_outlook(Gang& gang);

}  // namespace allot::kube
