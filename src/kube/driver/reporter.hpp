#pragma once

#include "kube/driver/scene.hpp"

namespace allot::kube {

// Writes what is only for people and autoscalers: pods' conditions, Events, and queues' statuses.
// All of it is rationed, and gives way to bindings and evictions.
class Reporter {
 public:
  explicit Reporter(Scene& scene) : scene_(&scene) {}

  // An Event, unless there have been too many of late.
  void announce(const Pod& pod, const char* type, const char* reason, const std::string& message);
  // The same on the job's first pod, and for a promise or a risk.
  void announce(const Gang& gang, const char* type, const char* reason, const std::string& message);
  void announce(const Gang& gang, const Plan::Notice& notice);
  // Something may have changed that the version does not show.
  void stir() { behind_ = true; }
  // Writes what is due. Returns when to call again, if nothing changes.
  std::optional<Time> report();

 private:
  // These return whether they have left something for later.
  bool report_pods();
  bool tell(Member& member, const Hindrance& hindrance, Millis between_messages);
  bool report_promises();
  bool judge(Gang& gang, Millis between_verdicts, int& allowance);
  bool tell_promise(Member& member, const Gang& gang, const std::string& progress);
  bool report_queues();

  // A write to a pod has been answered. Null if the pod has gone.
  Member* told(const std::string& uid, const Reply& reply);

  Scene* scene_;
  std::uint64_t version_ = 0;
  bool behind_ = false;
  Time next_;
  int in_flight_ = 0;
  Time events_paid_until_;
  std::set<std::string> writing_queues_;
};

}  // namespace allot::kube
