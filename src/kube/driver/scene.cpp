#include "kube/driver/scene.hpp"

#include <algorithm>

#include "os/process.hpp"

namespace allot::kube {

Scene::Scene(EventLoop& loop, const Options& given)
    : options(&given),
      clock_offset{wall_clock_ms() - uptime_ms()},
      now(clock()),
      history(given.journal, given.shadow, now, given.note),
      roster(given.shadow, given.peers, [this](Gang& gang) { history.christen(gang); }),
      client(loop, given.kubeconfig),
      world(loop, client, given.settings, given.peers,
            {[this](Field pod) {
               world.parked.put_pod(pod);
               roster.put(read_pod(pod), clock());
             },
             [this](const std::string& uid, Field last) {
               const std::optional<Pod> pod =
                   last.present() ? std::optional(read_pod(last)) : std::nullopt;
               world.parked.drop(uid);
               roster.drop(uid, pod ? &*pod : nullptr);
             }}),
      began(now) {}

Time Scene::clock() const { return Millis{uptime_ms()} + clock_offset; }

void Scene::revisit(JobId gang, Time time) {
  at(time, [this, gang] { roster.dirty.insert(gang); });
}

void Scene::reseat_until(Gang& gang, Time time) {
  const auto reseat = [this, id = gang.id] {
    Gang* still = roster.gang(id);
    if (still == nullptr) return;
    still->reseat = true;
    roster.dirty.insert(id);
  };
  reseat();
  at(time, reseat);
}

void Scene::count_turnover() {
  ++turnover;
  scheduler().lift_restraints();
}

void Scene::unplace(Member& member) {
  if (!member.placed()) return;
  roster.departed.push_back(member);
  member.node.clear();
  member.gpus.clear();
  member.confirmed = member.binding = member.doomed = false;
  member.shadowed = options->shadow;
  if (member.gang) roster.dirty.insert(member.gang->id);
}

void Scene::pause(Gang& gang, Hindrance why, Millis first) {
  constexpr int most_doublings = 6;
  gang.pause = std::move(why);
  gang.paused_until = clock() + first * (1 << std::min(gang.failures++, most_doublings));
  roster.dirty.insert(gang.id);
  revisit(gang.id, gang.paused_until);
}

std::string label_of(const Scene& scene, JobId job, const Sight& sight) {
  const JobId id = gang_id(job);
  const Gang* gang = scene.roster.gang(id);
  if (gang == nullptr && id < first_foreign_id) return "job " + std::to_string(id);
  if (gang == nullptr) return "an allocated ResourceClaim";
  if (gang->foreign)
    return sight(gang->space) ? "pod " + gang->full_name() : "another scheduler's pod";
  if (sight(gang->space)) return std::to_string(id) + " (" + gang->spec.name + ")";
  return "job " + std::to_string(id) + " of queue " + gang->spec.queue;
}

}  // namespace allot::kube
