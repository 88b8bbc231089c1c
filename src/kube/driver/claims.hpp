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
    std::int64_t written_in = 0;  // the revision in which what is assumed was written, if it was
    bool spent = false;           // its pods have gone, and its allocation is about to
    bool shadowed = false;        // its real allocation is ignored
    std::string bearer;           // the one pod, by uid, whose job its GPUs count for

    // Whether the claim has been seen since that write. If what is assumed did not show, it has
    // gone.
    bool is_seen_since_written() const;

    const Allocation* allocation() const {
      if (claim.allocation) return &*claim.allocation;
      return assumed ? &*assumed : nullptr;
    }
  };

  void put(Field object, bool shadowing);
  void drop(const std::string& uid);
  void assume(Held& held, Allocation allocation);
  // `object` is the claim as the API server has answered the write.
  void note_written(Field object);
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
