#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace allot {

// Something countable on a node that only a driver knows: pod slots, network cards, host ports.
// Those below zero are locks. Every node has `whole_lock` of each, without being given it, so a
// driver can add locks at any time.
using CounterId = int;

inline constexpr std::int64_t whole_lock = std::int64_t{1} << 20;

// GPU units in devices that are counters of their own, such as MIG slices that were cut in advance.
// Quotas count them as GPUs.
inline constexpr CounterId loose_gpus = 0;
// For a driver whose amounts are not whole MiB. It rounds those in the replica's favour, and these
// decide what that leaves open.
inline constexpr CounterId memory_bytes = 1;
inline constexpr CounterId disk_bytes = 2;
inline constexpr CounterId first_named_counter = 3;

// Amounts of counters: what a replica needs, or what a node has. Nearly always there are none.
class Counters {
 public:
  struct Entry {
    CounterId id = 0;
    std::int64_t amount = 0;

    auto operator<=>(const Entry&) const = default;
  };

  auto operator<=>(const Counters&) const = default;

  // By id; none is zero.
  const std::vector<Entry>& entries() const { return entries_; }
  std::int64_t operator[](CounterId id) const {
    for (const Entry& entry : entries_) {
      if (entry.id == id) return entry.amount;
    }
    return 0;
  }
  // What a node that has these can give out.
  std::int64_t free(CounterId id) const { return (*this)[id] + (id < 0 ? whole_lock : 0); }
  bool covers(const Counters& need) const { return need.entries_.empty() || covers_each(need); }

  void add(CounterId id, std::int64_t amount);
  void add(const Counters& other, std::int64_t times) {
    for (const Entry& entry : other.entries_) add(entry.id, entry.amount * times);
  }
  // Keeps the lesser of each.
  void meet(const Counters& other);

 private:
  bool covers_each(const Counters& need) const;

  std::vector<Entry> entries_;
};

}  // namespace allot
