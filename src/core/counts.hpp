#pragma once

namespace allot {

// Changes one of a map's counts. None is kept at zero.
template <class Counts>
void add_count(Counts& counts, const typename Counts::key_type& key, int change) {
  const auto entry = counts.try_emplace(key).first;
  entry->second += change;
  if (entry->second == 0) counts.erase(entry);
}

}  // namespace allot
