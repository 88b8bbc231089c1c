#pragma once

#include <vector>

#include "core/ledger.hpp"

namespace allot {

// A what-if over the ledger: whatever it changed is undone when it goes out of scope.
class Trial {
 public:
  explicit Trial(Ledger& ledger) : ledger_(&ledger) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    while (!undo_.empty()) {
      ledger_->give_back_last(undo_.back());
      undo_.pop_back();
    }
  }

  void take(JobId job, const Replica& replica) {
    ledger_->take(job, replica);
    undo_.push_back(job);
  }

 private:
  Ledger* ledger_;
  std::vector<JobId> undo_;
};

}  // namespace allot
