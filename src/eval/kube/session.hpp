#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kube/base/field.hpp"
#include "kube/client/client.hpp"

namespace allot::eval {

// On all that is made, so that what a killed run has left can be found.
inline constexpr const char* run_label = "eval.allot.dev/run";

// An object with nothing but its name. `space` is empty if it is in no namespace.
Json new_object(const std::string& version, const std::string& kind, const std::string& name,
                const std::string& space = "");
std::string path_of(const Json& object);

// Calls an API server, one call at a time, and remembers what it has made.
class Session {
 public:
  explicit Session(const std::string& kubeconfig) : client_(loop_, kubeconfig) {}

  // Throws only if there is no answer.
  kube::Reply attempt(kube::Call call);
  // These throw on a refusal too.
  kube::Document get(const std::string& path);
  void make(Json object, const std::string& run);
  // These leave an object alone that has gone.
  void patch(const std::string& path, const Json& changes);
  void remove(const std::string& path, bool at_once = false);

  // Removes all that it has made, and waits until that has gone and `is_clear` says so.
  void remove_all(const std::function<bool()>& is_clear);
  // Namespaces take seconds to go, so `remove_all` does not wait for them.
  void await_namespaces();

 private:
  kube::Reply insist(const kube::Call& call, bool may_be_gone);
  void await_gone(std::vector<std::string> paths, const std::function<bool()>& is_clear);

  EventLoop loop_;
  kube::Client client_;
  std::vector<std::string> made_;  // paths
  std::vector<std::string> leaving_;
};

}  // namespace allot::eval
