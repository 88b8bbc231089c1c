#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kube/objects/owners.hpp"
#include "kube/peers/choice.hpp"

namespace allot::kube {

// In a namespace where this is "true", the chart's policy gives allot the pods that name no
// scheduler.
inline constexpr const char* managed_label = "allot.dev/managed";

// What waits for a scheduler that allot has replaced, and would wait for ever: jobs suspended and
// pods gated for Kueue, and PodGroups that Volcano has yet to let in.
class Parked {
 public:
  struct Object {
    Reference to;
    std::string space;
    std::string version;
    Millis created;
    std::string path;
    std::string patch;  // that lets it go
    bool is_pod = false;
    std::vector<std::string> schedulers;  // that its pods will name, if it is a job
  };

  explicit Parked(const PeerChoice& choice) : choice_(&choice) {}

  // Whether such an owner can be suspended, so that its spec is needed.
  bool concerns(const OwnerKind& kind) const;
  void put_owner(const OwnerKind& kind, Field object);
  void put_pod(Field object);
  void put_volcano_group(const std::string& path, Field object);
  void drop(const std::string& uid) { objects.erase(uid); }

  std::map<std::string, Object> objects;  // by uid
  std::set<std::string> fresh;            // of those, the ones that are new or have changed

 private:
  Object& park(Field object, const std::string& kind, const std::string& path);

  const PeerChoice* choice_;
};

}  // namespace allot::kube
