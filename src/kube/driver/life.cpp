#include "kube/driver/life.hpp"

#include <algorithm>

#include "journal/event.hpp"
#include "kube/driver/answers.hpp"
#include "kube/driver/application.hpp"
#include "kube/driver/calls.hpp"
#include "kube/driver/outlook.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

// How long a controller may take to replace pods that were evicted.
constexpr Millis replacement_patience{300'000};
// How long a gang may lack pods that are there but cannot be bound, if it has no `ready_timeout`.
constexpr Millis mending_patience{600'000};
constexpr int most_failed_completions = 3;

void begin_run(Scene& scene, Gang& gang, const std::vector<Member*>& alive) {
  Career& career = gang.career;
  // The pods of its last run may still be leaving.
  if (!std::exchange(career.recorded, {}).empty()) scene.history.passed("stop", gang, scene.now);
  career.started = std::ranges::min(alive, {}, &Member::since)->since;
  career.displaced = career.lost_a_pod = false;
  career.failure.reset();
  career.exit_code.reset();
}

void end_run(Scene& scene, Gang& gang) {
  Career& career = gang.career;
  if (career.first_started) {
    career.ran += scene.now - career.started.value_or(scene.now);
    career.stopped = scene.now;
  }
  career.started.reset();
  career.from_hold = career.was_ready = gang.gathered = false;

  gang.unread = true;
}

Ending ending_of(const Scene& scene, const Gang& gang) {
  const Career& career = gang.career;
  if (career.displaced && career.last_eviction) {
    const std::string& rule = career.last_eviction->rule;
    const bool own_fault = rule == "ready_timeout" || rule == "incomplete";
    return {own_fault ? "failed" : "cancelled", own_fault || career.out_of_time ? rule : "evicted",
            eviction_message(scene, gang, only(gang.space)), scene.now};
  }
  if (career.failure) {
    const std::string& why = *career.failure;
    if (career.exit_code)
      return {"failed", "exit", "a pod exited with status " + std::to_string(*career.exit_code),
              scene.now};
    return {"failed", why == max_wait_passed ? "max_wait" : "pod_failed",
            "a pod failed" + (why.empty() ? "" : ": " + why), scene.now};
  }
  if (career.succeeded > 0 && (!career.lost_a_pod || career.succeeded >= gang.least))
    return {"succeeded", "exit", "its pods succeeded" + deadline_outcome(gang, scene.now),
            scene.now};
  return {"cancelled", "cancelled", "its pods were deleted", scene.now};
}

// Returns whether the job has just come to have nothing.
bool record_placement(Scene& scene, Gang& gang) {
  std::vector<std::string> uids;
  for (const Member* member : gang.those(&Member::placed)) uids.push_back(member->uid());
  std::ranges::sort(uids);
  const std::vector<std::string> before = std::exchange(gang.career.recorded, uids);
  if (uids == before) return false;
  if (uids.empty()) return true;
  const auto lost = std::ranges::count_if(
      before, [&](const std::string& uid) { return !std::ranges::binary_search(uids, uid); });
  const int shed = std::min(gang.career.shedding, static_cast<int>(lost));
  gang.career.shedding -= shed;
  scene.history.placed(scene, before.empty() ? "start" : "resize", gang, shed > 0);
  return false;
}

// Whether the time has come. If not, the gang is looked at again then.
bool is_due(Scene& scene, Gang& gang, Time due) {
  if (scene.now < due && std::exchange(gang.checked_at, due) != due) scene.revisit(gang.id, due);
  return scene.now >= due;
}

// What cannot be made whole is of no use, and may keep another such gang from being.
void watch_wholeness(Scene& scene, Gang& gang, PodEvictor& evictor) {
  const std::vector<Member*> staying = gang.those(&Member::staying);
  if (staying.empty() || std::ssize(staying) + gang.excused >= gang.least ||
      std::ranges::all_of(gang.members, &Member::placed)) {
    gang.broken_since.reset();
    return;
  }
  const Time since = gang.broken_since.value_or(scene.now);
  gang.broken_since = since;
  if (scene.now < gang.shielded_until) return;
  const bool refused = gang.failures >= most_failed_completions && scene.now < gang.paused_until &&
                       gang.pause.reason == reasons::binding;
  if (refused ||
      is_due(scene, gang, since + gang.spec.stages.ready_timeout.value_or(mending_patience)))
    evictor.evict({{&gang, staying, "incomplete"}});
}

void watch_readiness(Scene& scene, Gang& gang, PodEvictor& evictor) {
  Career& career = gang.career;
  const std::vector<Member*> staying = gang.those(&Member::staying);
  if (staying.empty() || career.was_ready || !career.started) return;
  const auto ready = std::ranges::count_if(
      staying, [](const Member* one) { return one->pod->ready || one->shadowed; });
  if (ready + gang.excused >= gang.least) {
    career.was_ready = true;
    gang.failures = 0;
    scene.history.passed("ready", gang, scene.now);
    return;
  }
  const std::optional<Millis>& timeout = gang.spec.stages.ready_timeout;
  if (!timeout || scene.now < gang.shielded_until || gang.delay.any()) return;
  // Nobody knows whether it was ready before this scheduler began.
  if (!is_due(scene, gang, std::max(*career.started, scene.began) + *timeout) ||
      !evictor.evict({{&gang, staying, "ready_timeout"}}))
    return;
  scene.pause(gang,
              {reasons::gang, "its last run was not ready within " + format_duration(*timeout) +
                                  ", so others go first for a while"},
              std::clamp(*timeout, {5000}, {60'000}));
}

// A pod cannot be turned away, but it can be made to fail, as a kubelet would. That ends a Job. A
// Deployment would only make more, so its pods wait.
void fail_barred_pods(Scene& scene, Gang& gang) {
  const bool ends = gang.owner.uid.empty() || !gang.owner.api_version.starts_with("apps/");
  if (scene.options->shadow || !ends) return;
  for (const Member* member : gang.members) {
    if (member->placed()) continue;
    if (!gang.rejection.empty()) {
      scene.client.send(calls::fail_pod(*member->pod, max_wait_passed, gang.rejection),
                        [](const Reply&) {});
    } else if (gang.ending && gang.owner.kind == "Job") {
      gang.career.stopped = scene.now;
      const char* reason =
          gang.ending->reason == "idle_timeout" ? "IdleTimeoutPassed" : "TimeLimitPassed";
      scene.client.send(calls::fail_pod(*member->pod, reason, gang.ending->message),
                        [](const Reply&) {});
    }
  }
}

// Whether an elastic gang has pods that waited all through the end of its last run.
bool has_leftovers(const Gang& gang) {
  const Career& career = gang.career;
  return gang.least < gang.replicas && career.finished < gang.replicas &&
         std::ranges::any_of(
             gang.members,
             [&](const Member* member) {
               return !member->placed() && member->seen_at < career.stopped.value_or(long_ago);
             });
}

void note_real_start(Scene& scene, Gang& gang) {
  Career& career = gang.career;
  for (const Member* member : gang.members) {
    if (member->confirmed && !career.first_started) {
      career.first_started = member->since;
      scene.history.changed(gang);
    }
    if (member->pod->node.empty() || career.really_started) continue;
    career.really_started = member->shadowed ? scene.now : member->since;
    if (member->shadowed) scene.history.observed(gang, *member->pod, scene.now);
  }
}

}  // namespace

void track_run(Scene& scene, Gang& gang) {
  if (gang.foreign) return;
  if (!std::exchange(gang.announced, true)) {
    scene.history.submitted(gang, scene.now);
    scene.count_turnover();
  }
  note_real_start(scene, gang);
  const std::vector<Member*> alive = gang.those(&Member::alive);
  if (alive.empty() && gang.career.started) end_run(scene, gang);
  // Only pods that replace evicted ones, or were left over, carry on where the others left off.
  if (alive.empty() && !gang.career.displaced && !has_leftovers(gang) &&
      std::exchange(gang.career.finished, 0) > 0)
    gang.unread = true;
  if (!alive.empty() && !gang.career.started) begin_run(scene, gang, alive);
}

void reject(Scene& scene, Gang& gang) {
  gang.rejection = max_wait_reason(gang.spec, hindrance_of(scene, gang, only(gang.space)).message);
  withdraw(scene, gang);
  scene.roster.dirty.insert(gang.id);
}

void watch_max_wait(Scene& scene, Gang& gang) {
  const bool kept_out = gang.hindrance.any() && !gang.application && !gang.career.first_started &&
                        !gang.career.started;
  if (kept_out && gang.spec.max_wait && gang.rejection.empty() &&
      is_due(scene, gang, gang.career.submitted + *gang.spec.max_wait))
    reject(scene, gang);
}

void follow(Scene& scene, Gang& gang, PodEvictor& evictor) {
  if (gang.foreign) {
    if (gang.members.empty()) scene.roster.remove(gang);
    return;
  }
  const Career& career = gang.career;
  const bool emptied = record_placement(scene, gang);
  const Time patient_until = career.stopped.value_or(scene.now) + replacement_patience;
  const bool expects_pods =
      career.displaced && !gang.owner.uid.empty() && !gang.abandoned && scene.now < patient_until;
  const bool over =
      career.out_of_time ? career.recorded.empty() : gang.members.empty() && !expects_pods;
  if (over && !gang.ending) {
    gang.ending = ending_of(scene, gang);
    scene.history.ended(gang, scene.now);
    scene.count_turnover();
  } else if (emptied) {
    scene.history.passed("stop", gang, scene.now);
  }
  if (!gang.members.empty()) {
    watch_readiness(scene, gang, evictor);
    watch_wholeness(scene, gang, evictor);
    fail_barred_pods(scene, gang);
    return;
  }
  withdraw(scene, gang);
  if (expects_pods && !is_due(scene, gang, patient_until)) return;
  scene.history.close(scene, gang);
  scene.roster.remove(gang);
}

}  // namespace allot::kube
