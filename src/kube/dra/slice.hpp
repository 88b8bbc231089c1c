#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/base/selectors.hpp"
#include "kube/dra/claim_spec.hpp"

namespace allot::kube {
struct PhysicalGpu;
}

namespace allot::kube::dra {

struct Device;

// The nodes that can use a device.
struct Reach {
  std::string node;       // only this one
  NodeSelector selector;  // else those that match, which is all if it has no terms
};

struct Capacity {
  std::string name;  // as the slice spells it
  Quantity value;
  // Its requestPolicy.
  std::optional<Quantity> usual;
  std::vector<Quantity> choices;  // in rising order
  std::optional<Quantity> least;
  std::optional<Quantity> most;
  Quantity step;

  // What a request for this much, or for no stated amount, consumes. Nothing if it is not allowed.
  std::optional<Quantity> consumed_by(const Quantity* asked) const;
};

// What the devices that overlap on one piece of hardware all draw on.
struct CounterSet {
  std::string name;
  std::vector<std::string> counters;
  std::vector<Quantity> totals;  // one for each counter

  std::vector<const Device*> users;  // set by the pool
};

struct Device {
  struct Use {
    std::string set_name;
    std::vector<std::pair<std::string, Quantity>> stated;

    // Set by the pool.
    const CounterSet* set = nullptr;
    std::vector<Quantity> amounts;  // one for each of the set's counters
  };
  struct Draw {
    const PhysicalGpu* gpu = nullptr;
    MilliGpus part;
  };

  std::string id;  // "driver/pool/name"
  std::string name;
  cel::Subject subject;
  std::shared_ptr<const Reach> reach;
  std::vector<Capacity> capacities;
  std::vector<Taint> taints;
  std::vector<Use> uses;
  bool binds_to_node = false;
  bool has_binding_conditions = false;

  std::vector<Draw> draws;  // what all of it takes of its node's GPUs; set by the pool

  // The catalog's caches, which end with the device.
  mutable std::vector<std::uint64_t> verdicts;
  mutable std::vector<Taint> rule_taints;
  mutable std::uint64_t rules_revision = 0;

  std::string pool() const;
  // Of its own driver. Empty unless it is a string.
  const std::string& text(std::string_view attribute) const;
  // What a request consumes of each of its capacities, however much is left. Nothing if it can
  // never meet the request.
  std::optional<std::vector<Quantity>> consumed_by(const Amounts& asked) const;
};

// A ResourceSlice.
struct Slice {
  std::string uid;
  std::string name;
  std::string pool_key;  // "driver/pool"
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 0;
  std::vector<CounterSet> counter_sets;
  std::vector<Device> devices;
};

Slice read_slice(Field object);

}  // namespace allot::kube::dra
