#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/base/meta.hpp"

namespace allot::kube {

// A kind of object that owns pods, directly or through others, and that allot watches.
struct OwnerKind {
  const char* group;
  const char* kind;
  const char* path;  // of all its objects
  bool only_metadata;
};

std::span<const OwnerKind> owner_kinds();

// What a pod's owners say about it.
struct Lineage {
  struct Gang {
    std::string key;   // unique in the cluster
    std::string name;  // for people, without the namespace: "train", "llm-2"
    int replicas = 0;  // the pods that there are to be, now
    int least = 0;     // of those, how many must start together
  };

  // allot's labels and annotations on the owners. Where they differ, the nearest owner wins.
  Labels labels;
  Labels annotations;
  std::optional<Gang> gang;
  // An owner of a watched kind that has not been seen. The rest is then only what is known so far.
  const OwnerKind* missing = nullptr;
};

// The objects that own pods.
class Owners {
 public:
  // Returns whether anything changed that a lineage could depend on.
  bool put(const OwnerKind& kind, Field object);
  void drop(const std::string& uid);

  Lineage lineage_of(const Meta& pod) const;
};

}  // namespace allot::kube
