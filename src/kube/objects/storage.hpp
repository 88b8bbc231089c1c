#pragma once

#include <set>
#include <string>
#include <vector>

#include "kube/objects/machine.hpp"
#include "kube/objects/shelf.hpp"

namespace allot::kube {

inline constexpr const char* selected_node_key = "volume.kubernetes.io/selected-node";

// What a volume offers, or a claim asks of one.
struct VolumeTerms {
  std::string storage_class;
  std::vector<std::string> access_modes;
  std::string volume_mode;
  std::int64_t bytes = 0;
};

struct VolumeClaim {
  Meta meta;
  VolumeTerms terms;
  LabelSelector selector;
  std::string volume;
  bool bound = false;
  std::string selected_node;
};

struct Volume {
  Meta meta;
  VolumeTerms terms;
  NodeSelector nodes;
  std::string claim;  // "namespace/name" of the one that it is kept for
  bool available = false;
};

// Volumes, their claims and their classes.
class Storage {
 public:
  // What a pod's volumes ask of its node.
  struct Reach {
    std::string problem;                                       // if it cannot be placed yet
    std::vector<std::pair<std::string, NodeSelector>> limits;  // each with its cause
    std::vector<const VolumeClaim*> unbound;                   // they wait for the pod
  };

  void put_claim(Field object);
  void put_volume(Field object);
  void put_class(Field object);
  void drop(const std::string& uid);

  const VolumeClaim* claim(const std::string& full_name) const { return claims_.find(full_name); }
  // `kept` are volumes that have been chosen for other claims.
  Reach reach_of(const Pod& pod, const std::set<std::string>& kept) const;
  // The smallest volume that is there for an unbound claim on this node; null if it must be made.
  const Volume* volume_for(const VolumeClaim& claim, const Machine& node,
                           const std::set<std::string>& kept) const;
  bool can_provision(const VolumeClaim& claim, const Machine& node) const;

 private:
  struct Class {
    bool waits = false;  // for the first consumer
    bool provisions = false;
    NodeSelector nodes;
  };

  std::vector<const Volume*> volumes_for(const VolumeClaim& claim,
                                         const std::set<std::string>& kept) const;
  std::string add_unbound(const VolumeClaim& claim, const std::set<std::string>& kept,
                          Reach& reach) const;

  Shelf<VolumeClaim> claims_;
  Shelf<Volume> volumes_;
  Shelf<Class> classes_;
};

}  // namespace allot::kube
