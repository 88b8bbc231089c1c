#include "kube/driver/claims.hpp"

#include <algorithm>

namespace allot::kube {

bool Claims::Held::in_flux() const {
  return writes > 0 || in_doubt || revision_of(claim.meta.version).value_or(0) < written_in;
}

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
    held->in_doubt &= was_allocated;
  } else if (was_allocated) {
    inventory.release(claim.meta.uid);
    ++releases;
  }
  // A cluster that was restored from a backup may never reach that revision again.
  if (revision_of(claim.meta.version).value_or(0) <
      revision_of(held->claim.meta.version).value_or(0))
    held->written_in = 0;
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
}

void Claims::note_write(Held& held) {
  ++held.writes;
  changed.insert(held.claim.meta.full_name());
}

void Claims::note_answer(const std::string& uid, const Reply& reply) {
  Held* held = shelf_.with_uid(uid);
  if (held == nullptr) return;
  --held->writes;
  if (reply.ok()) {
    const Document written(reply.body);
    held->written_in = std::max(
        held->written_in, revision_of(written["metadata"]["resourceVersion"].text()).value_or(0));
    held->in_doubt = false;
  }
  held->in_doubt |= reply.status == 0 || reply.status >= 500;
  changed.insert(held->claim.meta.full_name());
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
