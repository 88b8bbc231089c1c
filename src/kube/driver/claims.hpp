#pragma once

#include <set>
#include <string>

#include "core/placement.hpp"
#include "kube/client/call.hpp"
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
    int writes = 0;               // of its status, that await their answers
    std::int64_t written_in = 0;  // the revision of the last that succeeded
    bool in_doubt = false;        // one failed in such a way that it may yet take effect
    bool spent = false;           // its pods have gone, and its allocation is about to
    bool shadowed = false;        // its real allocation is ignored
    std::string bearer;           // the one pod, by uid, whose job its GPUs count for

    // Whether the watch has yet to show the outcome of allot's own writes. Until it has, the claim
    // keeps its devices and is not allocated anew, or old news of it would free the new ones.
    bool in_flux() const;

    const Allocation* allocation() const {
      if (claim.allocation) return &*claim.allocation;
      return assumed ? &*assumed : nullptr;
    }
  };

  void put(Field object, bool shadowing);
  void drop(const std::string& uid);
  void assume(Held& held, Allocation allocation);
  void note_write(Held& held);
  void note_answer(const std::string& uid, const Reply& reply);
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
