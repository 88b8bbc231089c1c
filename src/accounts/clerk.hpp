#pragma once

#include <map>
#include <vector>

#include "accounts/accounts.hpp"
#include "accounts/tariff.hpp"
#include "spec/json.hpp"

namespace allot {

// Writes what has changed in the accounts as `account` events, which docs/journal.md describes.
class Clerk {
 public:
  // Null if nothing has changed. `anew`: these are not the same `Accounts` as last time.
  Json note(const Accounts& accounts, Time t, bool anew);
  // The next event says so, if it differs from the last.
  void set_tariff(Tariff tariff);

 private:
  struct Told {
    std::string node;
    std::vector<Item> items;
    std::optional<Stranding> cause;
    std::uint64_t version = 0;
  };

  void follow_nodes(const Cluster& cluster, Json& changes);

  std::vector<Told> told_;       // by node
  std::optional<bool> waiting_;  // none before the first event
  Tariff tariff_;
  bool tariff_told_ = false;
};

Json node_entry(const std::string& node, const std::vector<Item>& items);

}  // namespace allot
