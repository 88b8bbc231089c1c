#pragma once

#include "kube/driver/scene.hpp"

namespace allot::kube {

// Tries pods on nodes by all that the core does not know: the rules about other pods, and the
// devices themselves. What it does is undone at its end, unless it is kept.
class Trial {
 public:
  struct Misfit {
    std::string why;
    NodeId node = 0;
    DeviceRules::Specs specs;  // if these could not be allocated there
    bool crowded = false;      // beside other pods of the trial
    std::size_t role = 0;
  };

  explicit Trial(Scene& scene) : scene_(&scene) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  // It leaves the relations to the caller.
  std::optional<Misfit> seat(const Member& member, NodeId node, const Inventory::Wishes& wishes);
  // The application's cast on the core's placement, in any order that the relations allow.
  // `leaving` are claims, by uid, whose devices count as free.
  std::optional<Misfit> seat_all(const Application& application, const Placement& placement,
                                 const std::set<std::string>& leaving);
  void keep() { kept_ = true; }

 private:
  std::string volume_conflict(const Member& member) const;

  Scene* scene_;
  std::vector<std::pair<const Member*, NodeId>> seated_;
  std::vector<Claims::Held*> assumed_;
  bool kept_ = false;
};

// Which pod gets each replica.
std::vector<Member*> cast_for(const Application& application, const Placement& placement);
// The pod that has a volume of this one's, if only one pod may have that. Empty if there is none.
std::string volume_rival(const Scene& scene, const Member& member,
                         const std::function<bool(const Member*)>& is_there);

}  // namespace allot::kube
