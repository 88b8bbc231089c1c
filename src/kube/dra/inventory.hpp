#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kube/dra/claim.hpp"

namespace allot::kube {

// A physical GPU, however many devices it is published as: whole, as MIG slices that are there or
// can be made, or as capacity to share.
struct PhysicalGpu {
  std::string key;    // unique in the cluster, and the same for as long as the GPU is published
  std::string model;  // empty if the driver does not say
  Mib memory;
  int island = 0;  // those of a node with the same number are on one PCIe root
  int numa = 0;
  std::string uuid;  // empty if the driver does not say

  bool operator==(const PhysicalGpu&) const = default;
};

// What an allocation takes of one GPU. A slice is its compute sevenths, and a share its fraction of
// the memory, each rounded down so that those that fill a GPU never exceed it.
struct GpuDraw {
  std::string key;
  MilliGpus part;
};

// The GPUs that some claims take if they get one choice of their `firstAvailable` alternatives.
struct Demand {
  MilliGpus gpus;  // in all; the least, where it depends on the device
  // The GPUs that have a device which one of its requests could take, free or not.
  std::set<std::string> usable;
};

// Why no node could allocate a claim.
struct ClaimFault {
  std::string message;       // empty if there is none
  bool unsupported = false;  // it asks for what Kubernetes has and allot lacks

  bool any() const { return !message.empty(); }
};

struct NodeView {
  const std::string& name;
  const Labels& labels;
};

// All that is published of devices, and which of them are taken. It allocates as kube-scheduler
// does: whatever fits there fits here, and nothing else. Even its const members fill caches, so it
// is for one thread.
class Inventory {
 public:
  using Specs = std::span<const ClaimSpec* const>;

  struct Wishes {
    std::set<std::string> preferred;  // GPUs to try first
    std::set<std::string> barred;     // GPUs to keep off
    MilliGpus most{unlimited};        // of GPUs in all
    // Claims, by uid, whose devices are to count as free; or all claims.
    std::set<std::string> leaving;
    bool all_leaving = false;
  };
  struct Outcome {
    std::vector<Allocation> allocations;  // one for each spec, if they fit
    std::string refusal;                  // else why not, with the request's name and amounts
  };

  Inventory();
  Inventory(Inventory&& other) noexcept;
  Inventory& operator=(Inventory&& other) noexcept;
  ~Inventory();

  void put_slice(Field slice);
  void put_class(Field device_class);
  void put_taint_rule(Field rule);
  // An object of any of those kinds.
  void drop(const std::string& uid);

  // Both may be repeated. Devices need not be published yet.
  void take(const std::string& claim_uid, const Allocation& allocation);
  void release(const std::string& claim_uid);

  // From now on nothing is allocated on these GPUs, by key, in place of those of the last call.
  void withhold(std::set<std::string> gpus);

  // The GPUs that only this node can use, in a stable order.
  std::vector<PhysicalGpu> gpus_on(const std::string& node) const;
  // Admin access draws nothing, nor does a device that is no GPU of one node.
  std::vector<GpuDraw> draws_of(const Allocation& allocation) const;

  // Why no node could ever allocate it as things are: a missing class, CEL that is outside the
  // subset or fails on a device and matches none, a feature that is not supported.
  ClaimFault fault_of(const ClaimSpec& spec) const;
  // One for each choice of alternatives that published devices could meet, the preferred first, and
  // at most 16. Empty if some request matches no device.
  std::vector<Demand> demands_of(Specs specs) const;
  // The claims of one pod, on one node. It changes nothing, and its work is bounded.
  Outcome allocate(const NodeView& node, Specs specs, const Wishes& wishes) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace allot::kube
