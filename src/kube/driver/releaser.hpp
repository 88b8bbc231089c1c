#pragma once

#include <map>
#include <string>

#include "kube/driver/scene.hpp"

namespace allot::kube {

// Lets go what is parked for a scheduler that allot has replaced. The pods then wait like any.
class Releaser {
 public:
  explicit Releaser(Scene& scene) : scene_(&scene) {}

  // A namespace's labels may have changed, and with them who would place a job's pods.
  void review();
  void release();

 private:
  // Why the job's pods would not come to allot; empty if they would.
  std::string bypass_of(const Parked::Object& job) const;
  void send(const Parked::Object& object);
  void warn(const Parked::Object& object, const std::string& message);

  Scene* scene_;
  std::map<std::string, std::string> warned_;  // by uid: what it was last told
};

}  // namespace allot::kube
