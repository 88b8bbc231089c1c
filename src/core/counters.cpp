#include "core/counters.hpp"

#include <algorithm>

namespace allot {

void Counters::add(CounterId id, std::int64_t amount) {
  auto entry = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
  if (entry == entries_.end() || entry->id != id) entry = entries_.insert(entry, {id});
  entry->amount += amount;
  if (entry->amount == 0) entries_.erase(entry);
}

void Counters::meet(const Counters& other) {
  if (entries_ == other.entries_) return;
  Counters surplus = *this;
  surplus.add(other, -1);
  for (const Entry& entry : surplus.entries_) {
    if (entry.amount > 0) add(entry.id, -entry.amount);
  }
}

bool Counters::covers_each(const Counters& need) const {
  return std::ranges::all_of(need.entries_,
                             [&](const Entry& entry) { return entry.amount <= free(entry.id); });
}

}  // namespace allot
