#pragma once

#include <functional>
#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot {

// The input is well-formed, but not for this user to give.
struct Forbidden : InputError {
  using InputError::InputError;
};

// Someone who submits a job, as far as a configuration can tell people apart.
struct Person {
  std::string name;
  std::string uid;                                   // empty in a replay
  std::function<bool(const std::string&)> in_group;  // by its name or number
  bool admin = false;
  bool is_namespace = false;  // on Kubernetes, which knows a pod's submitter by nothing else

  // `user "ada"`
  std::string words() const;
};

// The `users` and `groups` of a queue or of `admins`, each by name or number, and its `namespaces`.
struct People {
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> namespaces;  // in a replay, these are users too

  bool empty() const { return users.empty() && groups.empty() && namespaces.empty(); }
  bool include(const Person& person) const;
  // "user ada and groups vision, speech"
  std::string describe() const;
};

// Reads those keys of a map, which may have others.
People read_people(const Value& map);

}  // namespace allot
