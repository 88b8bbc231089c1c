#include "kube/driver/releaser.hpp"

#include <algorithm>

#include "kube/driver/calls.hpp"

namespace allot::kube {
namespace {

constexpr Millis between_tries{5000};

}  // namespace

void Releaser::review() {
  Parked& parked = scene_->world.parked;
  for (const auto& [uid, message] : warned_) parked.fresh.insert(uid);
}

void Releaser::release() {
  Parked& parked = scene_->world.parked;
  const std::set<std::string> fresh = std::exchange(parked.fresh, {});
  if (fresh.empty() || scene_->options->shadow) return;
  std::erase_if(warned_, [&](const auto& told) { return !parked.objects.contains(told.first); });
  std::vector<const Parked::Object*> objects;
  for (const std::string& uid : fresh) {
    if (const auto found = parked.objects.find(uid); found != parked.objects.end())
      objects.push_back(&found->second);
  }
  // Their pods' places in line go by when those are made.
  std::ranges::sort(objects, {}, [](const Parked::Object* object) {
    return std::pair(object->created, revision_of(object->version));
  });
  for (const Parked::Object* object : objects) {
    if (const std::string bypass = bypass_of(*object); bypass.empty()) {
      send(*object);
    } else {
      warn(*object, bypass);
    }
  }
}

std::string Releaser::bypass_of(const Parked::Object& job) const {
  const Labels* labels = scene_->world.spaces.find(job.space);
  const bool managed = labels != nullptr && value_of(*labels, managed_label) == "true";
  for (const std::string& name : job.schedulers) {
    if (scene_->options->peers.answers_to(name) || (managed && name == "default-scheduler"))
      continue;
    return "it stays suspended, because its pods would go to " + name +
           " and past all quotas: give them schedulerName: allot, or install allot's mutating "
           "policy and label the namespace " +
           managed_label + "=true";
  }
  return "";
}

// After a conflict the watch brings the object again.
void Releaser::send(const Parked::Object& object) {
  const auto then = [this, object](const Reply& reply) {
    // Were the watch to miss that it ran, its user's next suspension would seem to be the first.
    if (reply.ok() && !object.schedulers.empty()) scene_->world.parked.drop(object.to.uid);
    if (reply.ok() || reply.status == 404 || reply.status == 409) return;
    warn(object, "allot cannot start it: " + reply.message());
    scene_->at(scene_->clock() + between_tries,
               [this, uid = object.to.uid] { scene_->world.parked.fresh.insert(uid); });
  };
  scene_->client.send(
      {"PATCH", object.path, object.patch, object.is_pod ? strategic_patch : merge_patch}, then);
}

void Releaser::warn(const Parked::Object& object, const std::string& message) {
  if (std::exchange(warned_[object.to.uid], message) == message) return;
  scene_->client.send(
      calls::event(object.to, object.space, "Warning", "NotStarted", message, scene_->clock()),
      [](const Reply&) {});
}

}  // namespace allot::kube
