#pragma once

#include <map>
#include <set>
#include <string>

#include "kube/driver/pod_evictor.hpp"

namespace allot::kube {

// Gives nodes back to their owners, and journals when they go and return. A withdrawal is an
// annotation of the node, so every leader finds it.
class Steward {
 public:
  Steward(Scene& scene, PodEvictor& evictor) : scene_(&scene), evictor_(&evictor) {}

  // Tells a new table's scheduler of the withdrawals.
  void begin();
  // Before each plan is carried out.
  void follow(const Plan& plan);
  // Evicts what is on withdrawn nodes.
  void clear_out();

  // Allot's own gangs that have a pod on the node.
  std::set<Gang*> gangs_on(NodeId node) const;

 private:
  void hurry(const Member& member, Time by);
  void record(const char* event, NodeId node, const Withdrawal* withdrawal);

  Scene* scene_;
  PodEvictor* evictor_;
  std::map<NodeId, Withdrawal> withdrawn_;
  std::map<std::string, Time> hurried_;  // pods, by uid
  bool unjournalled_ = false;
};

}  // namespace allot::kube
