#pragma once

#include <map>
#include <vector>

#include "core/policy.hpp"
#include "core/usability.hpp"

namespace allot {

// The requests seen so far, with recent ones counting more, so that a changed mix is learnt.
class Mix {
 public:
  void add(ClassId id, const Fit& fit);
  // The classes of request, each with its share of all replicas requested. This also ages them.
  std::vector<Weighted> refresh();

 private:
  std::map<ClassId, Weighted> classes_;
  double arrivals_ = 0;  // since the last refresh
};

}  // namespace allot
