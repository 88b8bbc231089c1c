#include "kube/driver/sizing.hpp"

#include <algorithm>

#include "core/progress.hpp"
#include "kube/driver/outlook.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

// Null if even the smallest has more pods.
const Speed* size_with(const Gang& gang, int pods) {
  const auto above = std::ranges::upper_bound(gang.sizes, pods, {}, &Speed::count);
  return above == gang.sizes.begin() ? nullptr : &*std::prev(above);
}

Size sized(Needs needs, int pods, double speed) {
  needs.roles[0].replicas = pods;
  return {std::move(needs), speed};
}

}  // namespace

double speed_at(const Gang& gang, int pods) {
  // Those that have succeeded leave the others no more to do.
  if (gang.ended > 0) return gang.career.outlook.speed > 0 ? gang.career.outlook.speed : 1;
  if (const Speed* size = size_with(gang, pods)) return size->speed;
  if (!gang.sizes.empty()) return gang.sizes[0].speed * pods / gang.sizes[0].count;
  return gang.least < gang.replicas ? std::min(1.0, 1.0 * pods / gang.replicas) : 1;
}

int largest_size(const Gang& gang, int pods) {
  const Speed* size = size_with(gang, pods);
  return size ? size->count : pods;
}

void offer_sizes(const Gang& gang, int pods, int least, bool alike, JobRequest& request) {
  Terms& terms = request.terms;
  const double speed = speed_at(gang, pods);
  for (const Speed& size : gang.sizes) {
    if (alike && size.count < pods)
      terms.sizes.push_back(sized(request.needs, size.count, size.speed));
  }
  if (!terms.sizes.empty()) {
    terms.sizes.push_back({request.needs, speed});
    request.needs = terms.sizes[0].needs;
    return;
  }
  // To the core these pods are its full size.
  if (terms.estimate) terms.estimate = time_for(terms.estimate->real(), speed);
  terms.pliable = false;
  if (alike && gang.sizes.empty() && least < pods && !gang.seeks_promise())
    request.needs.min_replicas = least;
}

std::string size_words(const Gang& gang) {
  return "its gang " + gang.name + " runs with " +
         std::to_string(std::ranges::count_if(gang.members, &Member::staying)) + " of its " +
         count_of(gang.replicas - gang.excused, "pod");
}

Step next_step(const Scene& scene, const Gang& gang, int running) {
  const JobSpec& spec = gang.spec;
  const bool saves = spec.preemptible && spec.checkpoint.kind == Checkpoint::Kind::signal;
  if (!spec.elastic() && !saves) {
    return {0,
            "only a gang with allot.dev/min-replicas, or a preemptible one with "
            "allot.dev/checkpoint: signal, changes its size"};
  }
  if (gang.trimmed_in == scene.turnover) return {0, "it has no use for more"};
  const double speed = speed_at(gang, running);
  const double left =
      spec.estimate ? (*spec.estimate - gang.career.outlook.done(scene.now)).real() : 0;
  // While nothing is known to be left, any faster size is worth a restart.
  const auto finish = [&](const Speed& size) {
    return scene.now + (left > 0 ? spec.restart_cost + time_for(left, size.speed) : Millis{});
  };
  const Time as_it_is = left > 0 ? scene.now + time_for(left, speed) : end_of_time;
  const bool saving = scene.board().state().rules.saving;
  const Time due = deadline_of(gang).value_or(end_of_time);
  const auto rescues = [&](const Speed& size) {
    return size.count > running && left > 0 && as_it_is > due && finish(size) <= due;
  };
  // Two late gangs would otherwise take the same GPUs from each other for ever.
  const bool pressing =
      gang.evicted_in != scene.turnover && std::ranges::any_of(gang.sizes, rescues);
  for (const Speed& size : gang.sizes) {
    const bool helps = size.count > running && size.speed > speed && finish(size) < as_it_is;
    if (helps && (!saving || rescues(size))) return {size.count - running, "", pressing};
  }
  return {0, saving ? "the policy's goal is saving, so it gets more only to meet a deadline"
                    : "no larger size would finish it sooner"};
}

}  // namespace allot::kube
