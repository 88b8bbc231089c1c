#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/dra/offers.hpp"

namespace allot::kube::dra {

struct Pick {
  std::size_t claim = 0;  // among the specs
  const Option* option = nullptr;
  const Candidate* candidate = nullptr;
};

// Finds devices for all the requests of a pod's claims, by backtracking. Of the ways that there
// are, it finds the first in the order of the requests, their options and their candidates.
class Search {
 public:
  // REQUIRES: the specs' classes exist.
  Search(Inventory::Specs specs, const NodeDevices& devices, Stock& stock, MilliGpus most);

  bool run();
  // After it has succeeded. They point into the search.
  const std::vector<Pick>& picks() const { return picks_; }
  // After it has failed.
  std::string refusal() const;

 private:
  struct Need {
    std::size_t claim = 0;
    std::vector<Offer> offers;
  };
  // Where the search is: `left` devices are still to come from these candidates on.
  struct Place {
    const Need& need;
    const Offer& offer;
    std::size_t from = 0;
    std::size_t left = 0;
  };
  // The least that some needs take.
  struct Floor {
    std::size_t devices = 0;  // that none can share
    MilliGpus gpus;
  };

  bool meet(std::size_t need);
  bool fill(const Place& place);
  bool hopeful(const Place& place);
  std::optional<Floor> floor_of(const Place& place);
  bool allows(const Place& place, const Candidate& candidate);
  bool constraints_allow(const Place& place, const Device& device) const;
  static std::string lone_refusal(const Need& need);

  Inventory::Specs specs_;
  Stock& stock_;
  MilliGpus most_;
  std::vector<Need> needs_;
  std::vector<Pick> picks_;
  MilliGpus drawn_;
  std::vector<const Device*> seen_;  // by one look ahead
  bool backtracked_ = false;
  bool too_many_ = false;  // a claim would have passed the API's limit
  bool too_much_ = false;  // the GPUs would have passed `most_`
  std::size_t steps_ = 0;
  std::string failure_;  // ends the search
};

}  // namespace allot::kube::dra
