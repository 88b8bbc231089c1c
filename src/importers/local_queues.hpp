#pragma once

#include "importers/draft.hpp"

namespace allot::importers {

// Who may use each of Kueue's ClusterQueues: the namespaces that have a LocalQueue to it, and pass
// its selector.
class LocalQueues {
 public:
  LocalQueues(const Manifests& manifests, Notes& notes);

  // None if all may.
  std::set<std::string> namespaces_of(const Manifest& cluster_queue) const;

 private:
  std::map<std::string, std::set<std::string>> users_;  // by ClusterQueue
  std::map<std::string, Labels> spaces_;                // those that were given
  Notes* notes_;
};

}  // namespace allot::importers
