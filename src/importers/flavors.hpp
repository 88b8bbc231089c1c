#pragma once

#include "importers/draft.hpp"

namespace allot::importers {

inline constexpr const char* kueue_group = "kueue.x-k8s.io";

// What a ClusterQueue's or a Cohort's resource groups come to, over all flavors.
struct Holdings {
  Amounts nominal;
  Amounts borrowing;                // only where every flavor has a limit
  Amounts lending;                  // only where some flavor has one
  std::vector<std::string> models;  // in their order; none if a flavor takes any GPU
  Labels selector;                  // the node labels that all its flavors have
};

// Kueue's ResourceFlavors. One whose nodes are of one GPU model stands for that model.
class Flavors {
 public:
  Flavors(const Manifests& manifests, Notes& notes);

  Holdings holdings_of(const Manifest& holder) const;

 private:
  struct Flavor {
    Labels labels;
    std::string model;
  };

  const Flavor& flavor_of(const Manifest& holder, const Value& entry) const;
  Labels common_labels(const Manifest& holder, const std::vector<const Flavor*>& used) const;

  std::map<std::string, Flavor> flavors_;
  Notes* notes_;
};

Labels labels_in(const Value& map);

}  // namespace allot::importers
