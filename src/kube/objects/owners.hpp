#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kube/base/meta.hpp"
#include "kube/objects/owner_record.hpp"

namespace allot::kube {

// A kind of object that owns pods, directly or through others, and that allot watches.
struct OwnerKind {
  const char* group;
  const char* kind;
  const char* path;  // of all its objects
  bool only_metadata;
};

std::span<const OwnerKind> owner_kinds();

// What a pod's owners say about it. Where an operator makes some pods only once others are placed,
// ready or complete, each such stage is a gang of its own: one gang would wait for itself.
struct Lineage {
  struct Gang {
    std::string key;   // unique in the cluster
    std::string name;  // for people, without the namespace: "train", "llm-2"
    int replicas = 0;  // the pods that there are to be, now
    int least = 0;     // of those, how many must start together
    int ended = 0;     // further pods, which are over and will not be replaced
  };

  // Schedulers' labels and annotations on the owners. Where they differ, the nearest owner wins.
  Labels labels;
  Labels annotations;
  std::optional<Gang> gang;
  // When the pod's work was asked for: the creation of its controller, if that is a kind of job.
  Millis created;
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

 private:
  using Chain = std::vector<const OwnerRecord*>;  // a pod's owners, the nearest first
  using Pair = std::pair<std::string, std::string>;

  void count_ended(const OwnerRecord& job, int sign);
  Chain chain_of(const Meta& pod, const OwnerKind*& missing) const;
  std::optional<Lineage::Gang> gang_of(const Meta& pod, const Chain& chain) const;
  Lineage::Gang job_set_gang(const OwnerRecord& set, const Meta& pod, const OwnerRecord* job) const;

  std::map<std::string, OwnerRecord> records_;  // by uid
  std::map<Pair, std::string> worker_sets_;     // LeaderWorkerSets' uids, by namespace and name
  std::map<Pair, OwnerRecord::Ended> ended_;    // by a JobSet and the name of a replicated job
};

}  // namespace allot::kube
