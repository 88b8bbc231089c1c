#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/objects/pod.hpp"
#include "kube/objects/shelf.hpp"

namespace allot::kube {

// The PodDisruptionBudgets. The API server judges evictions one at a time, so only these can tell
// in advance whether all of a gang may go.
class DisruptionBudgets {
 public:
  // How many evictions each budget has been charged, by its name.
  using Charges = std::map<std::string, int>;

  void put(Field object);
  void drop(const std::string& uid) { budgets_.drop(uid); }

  // Charges the eviction of these pods. Returns the name of a budget that would refuse one, or
  // nothing.
  std::string charge(const std::vector<const Pod*>& pods, Charges& charges) const;

 private:
  struct Budget {
    Meta meta;
    LabelSelector pods;
    std::int64_t allowed = 0;
    bool lets_unready_go = false;
  };

  Shelf<Budget> budgets_;
};

}  // namespace allot::kube
