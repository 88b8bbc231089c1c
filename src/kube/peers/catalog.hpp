#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "kube/base/field.hpp"
#include "kube/objects/shelf.hpp"
#include "kube/peers/choice.hpp"

namespace allot::kube {

enum class PeerKind {
  local_queue,
  workload_priority,
  hardware_profile,
  kai_group,
  kai_topology,
  volcano_group,
  hyper_node,
  plugins_group,
  priority_class
};

// A kind may be served in several versions, each at its own path.
struct PeerSource {
  PeerKind kind;
  std::string path;
};

// What is to be watched for these peers.
std::vector<PeerSource> peer_sources(const PeerChoice& choice);

// The objects that other schedulers' labels point to.
class PeerCatalog {
 public:
  struct Job {
    int at_once = 0;  // pods
    int succeeded = 0;

    bool operator==(const Job&) const = default;
  };

  // These return whether anything changed that a pod's reading could depend on.
  bool put(const PeerSource& source, Field object);
  bool drop(const PeerSource& source, const std::string& uid);
  bool put_job(Field job);
  void drop_job(const std::string& uid) { jobs_.erase(uid); }

  // Its `spec` and `value`; absent if there is none. With a namespace, a name is "namespace/name".
  Field find(PeerKind kind, const std::string& name) const;
  std::map<std::string, Field> all(PeerKind kind) const;
  // Null unless it is a batch Job's uid.
  const Job* job(const std::string& uid) const;

 private:
  struct Entry {
    std::string name;
    Document parts{""};
  };

  // By path too: a version goes unserved while the webhook that converts to it is down.
  std::map<PeerKind, std::map<std::string, Shelf<Entry>>> shelves_;
  std::unordered_map<std::string, Job> jobs_;
};

}  // namespace allot::kube
