#pragma once

#include <set>
#include <string>

#include "core/placement.hpp"
#include "kube/dra/inventory.hpp"
#include "kube/objects/shelf.hpp"

namespace allot::kube {

// The ResourceClaims, with the allocations that allot has made and the cluster has yet to show. It
// keeps the inventory told of both.
class Claims {
 public:
  struct Held {
    Claim claim;
    std::optional<Allocation> assumed;
    bool written = false;   // what is assumed has been, so only the watch is behind
    bool spent = false;     // its pods have gone, and its allocation is about to
    bool shadowed = false;  // its real allocation is ignored
    std::string bearer;     // the one pod, by uid, whose job its GPUs count for

    const Allocation* allocation() const {
      if (claim.allocation) return &*claim.allocation;
      return assumed ? &*assumed : nullptr;
    }
  };

  void put(Field object, bool shadowing);
  void drop(const std::string& uid);
  void assume(Held& held, Allocation allocation);
  void forget_assumed(Held& held);

  Held* find(const std::string& full_name) { return shelf_.find(full_name); }
  const Held* find(const std::string& full_name) const { return shelf_.find(full_name); }
  void mark_all_changed();

  Inventory inventory;
  std::set<std::string> changed;  // by full name
  std::uint64_t releases = 0;     // counts the times that devices came free

 private:
  Shelf<Held> shelf_;
};

}  // namespace allot::kube
