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
// Takes a notice of the core's, and returns what the job is to be told if that is news.
std::optional<Plan::Notice> take_notice(Scene& scene, Gang& gang, Plan::Notice notice);
// The core has had its chance to promise. Returns whether it is news that it has not.
bool decline(Scene& scene, Gang& gang);

// As `deadline_answer`: null if it has no deadline, or the core does not know the job.
Json deadline_view(const Scene& scene, const Gang& gang);
// What follows "its pods succeeded": ", by its deadline, which was promised".
std::string deadline_outcome(const Gang& gang, Time ended);

// The reason of its pods' condition.
const char* to_string(Outlook::Standing standing);
Json outlook_to_json(const Outlook& outlook);
Outlook outlook_from_json(const Json& json);
// Takes what an earlier leader left on its pods, if that is later than what is known.
void recall_outlook(Gang& gang);

}  // namespace allot::kube
