#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/sizing/layout.hpp"
#include "core/sizing/worth.hpp"

namespace allot {

// The GPUs on which jobs that are sized by slice can be recut, and the best ways to do it.
class Slicer {
 public:
  // A job that is to be put somewhere.
  struct Newcomer {
    const Job* job;  // it need not be the state's own
    Appraisal appraisal;
    Time ends;  // for the pledges
  };
  // One GPU.
  struct Site {
    NodeId node = 0;
    std::size_t gpu = 0;
    Slices fixed = 0;
    std::vector<JobId> tenants;  // that may change
    GpuUnits needed;             // by those
  };

  // The sketch must not change while this is in use. On a large cluster only some GPUs are looked
  // at: those on the nodes of `first`, and then those with the most to gain or to give.
  explicit Slicer(const Sketch& sketch, const std::set<NodeId>& first = {});

  const std::vector<Site>& sites() const { return sites_; }
  // The sketch with the job put in where that costs the others least, if it passes `accept`.
  template <class Accept>
  std::optional<Sketch> insert(const Newcomer& newcomer, Accept accept) {
    return first_accepted(insertions(newcomer), accept);
  }
  // The best recutting of one GPU, or move of one job to another, that passes `accept`.
  template <class Accept>
  std::optional<Sketch> improve(Accept accept) {
    return first_accepted(improvements(), accept);
  }

 private:
  // A job goes to a site, or stays on it, and the others there and where it was are cut anew.
  struct Move {
    double gain = 0;
    std::size_t to = 0;
    const Newcomer* mover = nullptr;
    std::optional<std::size_t> from;
  };

  template <class Accept>
  std::optional<Sketch> first_accepted(const std::vector<Move>& moves, Accept accept) {
    for (const Move& move : moves) {
      Sketch next = made(move);
      if (accept(next)) return next;
    }
    return std::nullopt;
  }

  void find_sites(const std::set<NodeId>& first);
  void add_site(NodeId node, std::size_t gpu, std::vector<JobId> tenants);
  const Newcomer& tenant(JobId id);
  Slices closed_to(const Newcomer& job, const Site& site) const;
  Berths berths_on(const Newcomer& job, const Site& site, bool may_grow) const;
  Layouts layouts_of(const Site& site, std::optional<JobId> without);
  double present_worth(const Site& site);
  std::vector<Move> insertions(const Newcomer& newcomer);
  std::vector<Move> improvements();
  Sketch made(const Move& move);
  void seat(Sketch& sketch, const Job& job, const Site& site, const Berth& berth) const;

  const Sketch* sketch_;
  const State* state_;
  std::vector<Site> sites_;
  std::map<NodeId, Stock> free_;  // of their nodes, without the tenants' GPUs
  std::map<JobId, Newcomer> tenants_;
  std::map<JobId, Berths> at_home_;
};

}  // namespace allot
