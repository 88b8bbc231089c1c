#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "kube/dra/catalog.hpp"
#include "kube/dra/inventory.hpp"

namespace allot::kube::dra {

// What claims have been allocated. It goes by devices' names, which need not be published.
class Holdings {
 public:
  struct Holding {
    std::string claim;
    Allocation::Result result;
  };

  void take(const std::string& claim, const Allocation& allocation);
  void release(const std::string& claim);
  std::span<const Holding> of(const std::string& device) const;

 private:
  std::unordered_map<std::string, std::vector<Holding>> by_device_;
  std::unordered_map<std::string, std::vector<std::string>> by_claim_;
};

// What is left of devices, as one search sees and changes it. It looks up only what is asked about.
class Stock {
 public:
  enum class Lack { Nothing, Taken, Capacity, Counters };

  struct Load {
    int owners = 0;  // of all of it
    int shares = 0;
    std::vector<Quantity> consumed;  // of each capacity, by the shares

    bool any() const { return owners + shares > 0; }
  };
  // One device, or a share of it, that a request could have.
  struct Piece {
    const Device* device = nullptr;
    Load* load = nullptr;
    std::vector<Quantity> consumed;  // of each capacity, if it is a share
  };

  Stock(const Holdings& holdings, const Inventory::Wishes& wishes)
      : holdings_(holdings), wishes_(wishes) {}

  Load& load_of(const Device& device);
  // Admin access needs no device to itself.
  Lack lack_of(const Piece& piece, bool admin);
  // Takes it with a sign of 1, and gives it back with -1.
  void change(const Piece& piece, int sign);

 private:
  std::vector<Quantity>& left_of(const CounterSet& set);

  const Holdings& holdings_;
  const Inventory::Wishes& wishes_;
  std::unordered_map<const Device*, Load> loads_;
  std::unordered_map<const CounterSet*, std::vector<Quantity>> left_;
};

}  // namespace allot::kube::dra
