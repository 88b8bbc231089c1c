#pragma once

#include <string>
#include <vector>

#include "kube/dra/stock.hpp"

namespace allot::kube::dra {

struct Candidate : Stock::Piece {
  MilliGpus gpus;
};

// What one node could give one option of a request, if the pod asked for nothing else.
struct Offer {
  const Option* option = nullptr;
  std::size_t count = 0;              // how many it takes
  std::vector<Candidate> candidates;  // in the order in which to try them
  // If it is set, the allocation ends in this error when the candidates do not do.
  std::string failure;

  // The devices that match it but are no candidates, for its refusal.
  std::size_t taken = 0;
  std::size_t full = 0;
  std::size_t overlapped = 0;
  std::size_t tainted = 0;
  std::size_t barred = 0;
  std::size_t unfit = 0;
  std::size_t conditional = 0;
  const Taint* taint = nullptr;
  Candidate roomiest;  // of those that are too full

  // `request gpu needs 2 devices of class gpu.nvidia.com: 8 match, 1 free, 7 taken`
  std::string words() const;
};

// The devices that one node can use.
class NodeDevices {
 public:
  NodeDevices(const Catalog& catalog, const NodeView& node, const Inventory::Wishes& wishes,
              Stock& stock);

  // REQUIRES: its class exists.
  Offer offer_for(const Option& option) const;
  // Why some are left out; else empty.
  const std::string& invalid() const { return invalid_; }

 private:
  void add(const Pool& pool, const std::vector<Device*>& devices, const NodeView& node);
  void consider(const Device& device, Offer& offer) const;

  const Catalog& catalog_;
  const Inventory::Wishes& wishes_;
  Stock& stock_;
  std::vector<const Device*> devices_;
  std::string invalid_;
  std::string incomplete_;
};

}  // namespace allot::kube::dra
