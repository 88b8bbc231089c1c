#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/objects/job_keys.hpp"

namespace allot::kube {

class PeerCatalog;
struct PeerChoice;

// What a pod says in other schedulers' words, in allot's.
struct PeerReading {
  Labels keys;                  // job keys; allot's own win over these
  std::optional<int> priority;  // in place of its pod's
  // In place of its owners' gang. It takes any further pods that come, and its `replicas` include
  // those that have `ended`. With no key, the pod goes alone.
  std::optional<Lineage::Gang> gang;
  std::map<std::string, int> minima;  // of that gang's parts, by name
  std::string part;                   // the pod's own
  Hindrance fault;
  std::string if_no_queue;  // what to say if allot has no queue of the name in `keys`
  bool lacks_an_object = false;
};

PeerReading read_for_peers(const Pod& pod, const Lineage& lineage, const PeerChoice& choice,
                           const PeerCatalog& catalog);

}  // namespace allot::kube
