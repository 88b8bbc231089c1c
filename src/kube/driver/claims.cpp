#include "kube/driver/claims.hpp"

#include <cstdlib>

namespace allot::kube {
namespace {

std::int64_t revision_in(const std::string& version) {
  return std::strtoll(version.c_str(), nullptr, 10);
}

}  // namespace

bool Claims::Held::is_seen_since_written() const {
  return written_in > 0 && revision_in(claim.meta.version) >= written_in;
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
  held.written_in = 0;
}

void Claims::note_written(Field object) {
  const Field meta = object["metadata"];
  Held* held = shelf_.with_uid(meta["uid"].text());
  if (held == nullptr || !held->assumed) return;
  held->written_in = revision_in(meta["resourceVersion"].text());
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
