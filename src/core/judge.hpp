#pragma once

#include <algorithm>
#include <array>

#include "core/job.hpp"
#include "core/ledger.hpp"

namespace allot {

// Some of a job's replicas on one node, which go together if they go.
struct Unit {
  const Job* job = nullptr;
  std::size_t seat = 0;  // the first of them among the node's
  int count = 0;
  GpuUnits gpus;
};

// What it costs to clear something away. The lower, the better.
struct Harm {
  std::array<std::int64_t, 4> rank{INT64_MIN};  // that of its worst part
  std::array<double, 3> cost{};                 // the sum of its parts'

  auto operator<=>(const Harm&) const = default;
  void add(const Harm& other) {
    rank = std::max(rank, other.rank);
    for (std::size_t each = 0; each < cost.size(); ++each) cost.at(each) += other.cost.at(each);
  }
  Harm per(int slots) const {
    Harm part = *this;
    for (double& each : part.cost) each /= slots;
    return part;
  }
};

// Says which jobs may be cleared away for another, and at what harm. By default none may.
class Judge {
 public:
  enum class Fate {
    stays,
    gone,  // it counts as cleared already
    goes_whole,
    goes_by_replica,
  };

  Judge() = default;
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  virtual ~Judge() = default;

  // True only if the job stays.
  virtual bool rules_out(const Ledger::Seat& /*seat*/) const { return false; }
  virtual Fate fate_of(const Job& /*job*/) const { return Fate::stays; }
  // The rest take account of what has been taken so far.
  virtual bool allows(const Unit& /*unit*/) const { return true; }
  virtual Harm harm(const Unit& /*unit*/) const { return {}; }
  // Amends the harm of clearing a place that lacks so many GPUs.
  virtual void weigh(Harm& /*harm*/, GpuUnits /*lacking*/) const {}
  virtual void take(const Unit& /*unit*/, int /*sign*/) {}
  // Whether the job loses its other replicas too.
  virtual bool stops(const Job& /*job*/) const { return false; }

  // Whether more must be taken than a place needs, and whether a job's going would help with that.
  virtual bool wants_more() const { return false; }
  virtual bool eases(const Job& /*job*/) const { return false; }
};

class NobodyGoes final : public Judge {
 public:
  bool rules_out(const Ledger::Seat& /*seat*/) const override { return true; }
};

}  // namespace allot
