#pragma once

#include <set>
#include <string>

#include "spec/value.hpp"

namespace allot::kube {

// Another scheduler, whose manifests allot can take as they are.
enum class Peer { kueue, kai, volcano, coscheduling };

// What the administrator has asked for. With none of it, no other scheduler's word is heeded.
struct PeerChoice {
  std::set<Peer> read;                    // their labels and objects
  std::set<Peer> replaced;                // of those, the ones that no longer run
  std::set<std::string> scheduler_names;  // besides allot's own

  // These take names joined by commas, and throw InputError.
  void read_labels_of(const Value& peers);
  void replace(const Value& peers);
  void answer_to(const Value& names);

  bool answers_to(const std::string& scheduler) const;
};

// Whether that is what a pod calls this peer.
bool is_name_of(Peer peer, const std::string& scheduler);

}  // namespace allot::kube
