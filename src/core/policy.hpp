#pragma once

#include <memory>
#include <vector>

#include "core/shape.hpp"

namespace allot {

class Ledger;

// Names a class of requests: a form, and one of its roles.
using ClassId = std::pair<std::size_t, std::size_t>;

// The lower the better. Equal ranks go to the first node, then to its fullest GPU.
struct Rank {
  std::int64_t score = 0;
  std::int64_t tie = 0;

  auto operator<=>(const Rank&) const = default;
};

// Chooses among the places where a replica fits. It cannot refuse one.
class Policy {
 public:
  Policy() = default;
  Policy(const Policy&) = default;
  Policy& operator=(const Policy&) = delete;
  virtual ~Policy() = default;

  virtual std::unique_ptr<Policy> clone() const = 0;

  // Told of each role of each job that is admitted. `fit` outlives the policy's last use.
  virtual void observe(ClassId /*id*/, const Fit& /*fit*/) {}
  // Told each time that a running job gives its resources back.
  virtual void observe_departure() {}
  // Called before each attempt to place a job. Returns whether `cost` has changed.
  virtual bool adapt(const Ledger& /*ledger*/) { return false; }

  // How badly the room suits the jobs to come.
  virtual double cost(const Room& room) const = 0;
  // The rank of turning a room that cost `before` into `after`.
  virtual Rank rank(double before, const Room& after) const = 0;
};

// allot's own policy: the least growth in expected waste, for the mix of jobs that it has seen.
std::unique_ptr<Policy> packing_policy(const Cluster& cluster);

// The baselines of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). FGD is told in advance
// of every job that will come.
std::unique_ptr<Policy> best_fit_policy(const Cluster& cluster);
std::unique_ptr<Policy> fgd_policy(const Cluster& cluster, const std::vector<Shape>& jobs);

}  // namespace allot
