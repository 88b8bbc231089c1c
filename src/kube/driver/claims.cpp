#include "kube/driver/claims.hpp"

namespace allot::kube {

void Claims::put(Field object, bool shadowing) {
  Claim claim = read_claim(object);
  const std::string name = claim.meta.full_name();
  if (const Held* namesake = shelf_.find(name);
      namesake && namesake->claim.meta.uid != claim.meta.uid)
    drop(std::string(namesake->claim.meta.uid));
  Held* held = shelf_.find(name);
  if (held == nullptr) held = &shelf_.put(claim.meta.uid, name, {});
  const bool was_allocated = held->claim.allocation.has_value();
  held->shadowed |= shadowing && !was_allocated;
  if (held->shadowed) claim.allocation.reset();
  if (claim.allocation) {
    inventory.take(claim.meta.uid, *claim.allocation);
    held->assumed.reset();
  } else if (was_allocated) {
    inventory.release(claim.meta.uid);
    ++releases;
  }
  held->claim = std::move(claim);
  changed.insert(name);
}

void Claims::drop(const std::string& uid) {
  const Held* held = shelf_.with_uid(uid);
  if (held == nullptr) return;
  changed.insert(held->claim.meta.full_name());
  if (held->allocation() != nullptr) ++releases;
  inventory.release(uid);
  shelf_.drop(uid);
}

void Claims::assume(Held& held, Allocation allocation) {
  inventory.take(held.claim.meta.uid, allocation);
  held.assumed = std::move(allocation);
  held.written = false;
}

void Claims::forget_assumed(Held& held) {
  if (!held.assumed) return;
  held.assumed.reset();
  inventory.release(held.claim.meta.uid);
}

void Claims::mark_all_changed() {
  shelf_.for_each([&](const Held& held) { changed.insert(held.claim.meta.full_name()); });
}

}  // namespace allot::kube
